package launch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	killWait  = 10 * time.Second
	pollEvery = 50 * time.Millisecond
)

// A family is a job object. Windows ends its processes when the gate's handle
// closes, however the gate dies, so there is no keeper and there are no orphans.
type family struct{ job windows.Handle }

func endOrphans(context.Context, runID) error { return nil }

func startFamily(cmd *exec.Cmd, _ runID, _ string) (*family, error) {
	// In a group of its own, PinchTab does not get the console's Ctrl+C.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	job, err := newJob(cmd.Process.Pid)
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return &family{job}, nil
}

// newJob holds a process and whatever it starts from now on.
func newJob(pid int) (windows.Handle, error) {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return 0, err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	limits := &windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{}
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pin runtime.Pinner // the call takes the address as a number
	pin.Pin(limits)
	defer pin.Unpin()
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err == nil {
		err = windows.AssignProcessToJobObject(job, process)
	}
	if err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_      [4]int64
	_      [2]uint32
	active uint32
	_      uint32
}

func (f *family) end(ctx context.Context) error {
	defer func() { _ = windows.CloseHandle(f.job) }()
	if err := windows.TerminateJobObject(f.job, 1); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, killWait)
	defer cancel()
	info := &accounting{}
	var pin runtime.Pinner
	pin.Pin(info)
	defer pin.Unpin()
	for sleep(ctx, pollEvery) {
		err := windows.QueryInformationJobObject(f.job, windows.JobObjectBasicAccountingInformation,
			uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), nil)
		if err != nil || info.active == 0 {
			return err
		}
	}
	return errors.New("some of PinchTab's processes could not be ended")
}

// become runs the browser in a job with this process, so that it ends when
// PinchTab ends what it takes for the browser.
func become(binary string, args []string) error {
	if _, err := newJob(os.Getpid()); err != nil {
		return err
	}
	cmd := exec.Command(binary, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
