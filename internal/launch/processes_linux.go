package launch

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// processes lists the live processes, and marks those with mark in their environment.
func processes(mark string) ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		read := func(file string) string {
			data, _ := os.ReadFile("/proc/" + entry.Name() + "/" + file) // it may be gone, or another user's
			return string(data)
		}
		// After the name, which may hold anything: state, parent, group, session.
		stat := read("stat")
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) < 4 || fields[0] == "Z" {
			continue
		}
		session, _ := strconv.Atoi(fields[3])
		marked := slices.Contains(strings.Split(read("environ"), "\x00"), mark)
		all = append(all, process{pid: pid, session: session, args: read("cmdline"), marked: marked})
	}
	return all, nil
}
