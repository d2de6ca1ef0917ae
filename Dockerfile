# Any image with Go and /etc/ssl/certs/ca-certificates.crt will do as the builder.
ARG BUILDER=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w -X main.version=$VERSION" -o /out/pinchgate ./cmd/pinchgate \
 && mkdir -p /out/var/pinchgate && chmod 700 /out/var/pinchgate

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/pinchgate /usr/local/bin/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/var/ /var/lib/
ENV PATH=/usr/local/bin \
    PINCHGATE_LISTEN=:9860 \
    PINCHGATE_ADMIN_LISTEN=:9861 \
    PINCHGATE_STATE_DIR=/var/lib/pinchgate
# Every command finds a pinchgate.yaml that is mounted here.
WORKDIR /etc/pinchgate
USER 65532:65532
VOLUME /var/lib/pinchgate
EXPOSE 9860 9861
HEALTHCHECK --interval=15s --timeout=5s --start-period=5s CMD ["pinchgate", "healthcheck"]
ENTRYPOINT ["pinchgate"]
CMD ["serve"]
