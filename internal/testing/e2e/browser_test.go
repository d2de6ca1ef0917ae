//go:build !windows

package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pinchgate/pinchgate/internal/testing/poll"
	"github.com/pinchgate/pinchgate/internal/testing/rig"
)

// browser is the operator's own Chromium, signed in.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func openBrowser(t *testing.T, c console) browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(rig.Browser(t)), chromedp.NoSandbox)
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser(); stopWaiting() })
	b := browser{t: t, ctx: ctx}
	b.do(chromedp.Navigate(c.gate.AdminURL), chromedp.SendKeys(chromedp.ID("token"), c.token+kb.Enter))
	b.until(`location.href.includes('/s/')`)
	b.base = eval[string](b, "location.href")
	return b
}

func (b browser) check(err error) {
	if b.t.Helper(); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

func call[P, R any](b browser, command cdp.Command[P, R], params P) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	b.check(err)
}

func script[T any](code string) chromedp.Action[T] {
	return chromedp.Evaluate[T]("{const $ = s => document.querySelector(s); " + code + "}")
}

func eval[T any](b browser, code string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, script[T](code))
	b.check(err)
	return result
}

// until waits for an expression to hold. It may fail meanwhile, while a page loads.
func (b browser) until(expression string) {
	b.t.Helper()
	if !poll.Holds(poll.Timeout, func() bool {
		holds, _ := chromedp.Run(b.ctx, script[bool](expression))
		return holds
	}) {
		b.save("failed")
		b.t.Fatalf("%s does not hold on a page that says:\n%s", expression, eval[string](b, "document.body.innerText"))
	}
}

func (b browser) open(path string) { b.t.Helper(); b.do(chromedp.Navigate(b.base + path)) }

func (b browser) resize(scheme string, width, height int64) {
	b.t.Helper()
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	b.do(chromedp.EmulateViewport(width, height))
}

// shoot checks that the page fits and has its pictures, and saves it.
func (b browser) shoot(name string) {
	b.t.Helper()
	b.until(`document.documentElement.scrollWidth <= innerWidth && [...document.images].every(i => i.naturalWidth) && !$('.card button:disabled, .shot:empty, #trouble:not([hidden])')`)
	b.save(name)
}

func (b browser) save(name string) {
	if dir := os.Getenv("PAGE_SHOTS"); dir != "" {
		shot, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.check(err)
		b.check(os.WriteFile(filepath.Join(dir, name+".png"), shot, 0o600))
	}
}

func (b browser) mouse(event input.DispatchMouseEventType, x, y float64) {
	b.t.Helper()
	call(b, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: event, X: x, Y: y, Button: input.MouseButtonLeft, ClickCount: 1})
}

// typeKeys sends each key as a keyboard does, with its text. chromedp's own sends the text apart, even if the page has taken the key.
func (b browser) typeKeys(text string) {
	b.t.Helper()
	for _, r := range text {
		key := cmp.Or(kb.Keys[r], &kb.Key{Key: string(r), Text: string(r)})
		for _, event := range []input.DispatchKeyEventType{input.DispatchKeyEventTypeKeyDown, input.DispatchKeyEventTypeKeyUp} {
			call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: event, Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows})
		}
	}
}

// touch puts a finger down, moves it through the other heights and lifts it.
func (b browser) touch(x float64, heights ...float64) {
	b.t.Helper()
	event := input.DispatchTouchEventTypeTouchStart
	for _, y := range heights {
		call(b, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: event, TouchPoints: []*input.TouchPoint{{X: x, Y: y}}})
		event = input.DispatchTouchEventTypeTouchMove
	}
	call(b, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: input.DispatchTouchEventTypeTouchEnd, TouchPoints: []*input.TouchPoint{}})
}

func (b browser) press(selector string) {
	b.t.Helper()
	// Until the page's scripts have run, a form is sent as without them, and leads to another page.
	b.until(fmt.Sprintf(`performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd > 0 && $(%q).matches(':enabled')`, selector))
	b.until(fmt.Sprintf(`$(%[1]q).focus(); $(%[1]q).click(); true`, selector))
}

// at gives a point of the live picture: a share of its width, in the middle of one of its tenths.
func (b browser) at(share float64, row int) (x, y float64) {
	b.t.Helper()
	box := eval[struct{ X, Y, Width, Height float64 }](b, `$('#screen').getBoundingClientRect().toJSON()`)
	return box.X + share*box.Width, box.Y + (float64(row)+0.5)/10*box.Height
}

func (b browser) clickRow(row int) {
	b.t.Helper()
	x, y := b.at(0.5, row)
	b.mouse(input.DispatchMouseEventTypeMousePressed, x, y)
	b.mouse(input.DispatchMouseEventTypeMouseReleased, x, y)
}
