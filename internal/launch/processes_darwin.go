package launch

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// processes lists this user's live processes, and marks those with mark in their environment.
func processes(mark string) ([]process, error) {
	const zombie = 5
	table, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil, err
	}
	var all []process
	for _, row := range table {
		pid := int(row.Proc.P_pid)
		session, err := unix.Getsid(pid)
		if err != nil || row.Proc.P_stat == zombie {
			continue
		}
		args, env := argsAndEnv(pid)
		all = append(all, process{pid: pid, session: session, args: strings.Join(args, " "), marked: slices.Contains(env, mark)})
	}
	return all, nil
}

// argsAndEnv reads a count of arguments, then the program's path, the
// arguments and the environment, each ended by one NUL or more.
func argsAndEnv(pid int) (args, env []string) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil, nil
	}
	words := strings.FieldsFunc(string(data[4:]), func(r rune) bool { return r == 0 })
	split := min(1+int(binary.NativeEndian.Uint32(data)), len(words))
	return words[:split], words[split:]
}
