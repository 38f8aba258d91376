package e2e

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/probe"
	"k8s.io/utils/ptr"
)

// podThread is a thread with mounts and a network of its own. What it starts inherits them,
// so a pod's ports are its own, and closed to the machine.
type podThread chan func()

func newPodThread(t *testing.T) podThread {
	t.Helper()
	thread := make(podThread)
	go func() {
		// It is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		for task := range thread {
			task()
		}
	}()
	t.Cleanup(func() { close(thread) })
	err := thread.do(func() error { return unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET) })
	if errors.Is(err, unix.EPERM) {
		t.Skipf("needs to be root, if only under `unshare --map-root-user --map-auto`: %v", err)
	}
	check(t, err)
	check(t, thread.do(func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") }))
	check(t, thread.do(raiseLoopback))
	return thread
}

func (p podThread) do(task func() error) error {
	done := make(chan error)
	p <- func() { done <- task() }
	return <-done
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

func (p podThread) dial(ctx context.Context, network, address string) (connection net.Conn, err error) {
	err = p.do(func() (err error) {
		connection, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return connection, err
}

// forward makes an address outside the pod's network reachable at one inside it.
func (p podThread) forward(t *testing.T, inside, outside string) {
	t.Helper()
	var listener net.Listener
	check(t, p.do(func() (err error) {
		listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", inside)
		return err
	}))
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(t.Context(), "tcp", outside)
			if err != nil {
				_ = client.Close()
				continue
			}
			go pipe(client, server)
			go pipe(server, client)
		}
	}()
}

func (p podThread) mountReadOnly(t *testing.T, from, to string) {
	t.Helper()
	check(t, os.MkdirAll(to, 0o755))
	check(t, p.do(func() error { return unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, "") }))
	// A user namespace may not drop the flags that the mount has already.
	var mounted unix.Statfs_t
	check(t, unix.Statfs(from, &mounted))
	kept := uintptr(mounted.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	check(t, p.do(func() error { return unix.Mount("", to, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, "") }))
}

// podContainer is a pod's one container, run from the image much as a kubelet would.
type podContainer struct {
	cluster *cluster
	spec    corev1.Container
	command *exec.Cmd
	client  *http.Client
	logFile string
	// done is closed once exit is set.
	done chan struct{}
	exit error
}

// runPod gives the program a read-only root, /proc, its pod's volumes and nothing else.
func (c *cluster) runPod(from image, namespace string, pod corev1.PodSpec) *podContainer {
	t := c.t
	t.Helper()
	thread, spec := newPodThread(t), pod.Containers[0]
	for mountPath, files := range c.volumesOf(namespace, pod) {
		dir := t.TempDir()
		for name, text := range files {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
		}
		thread.mountReadOnly(t, dir, filepath.Join(from.root, mountPath))
	}
	thread.mountReadOnly(t, "/proc", filepath.Join(from.root, "proc"))
	thread.mountReadOnly(t, from.root, from.root)
	thread.forward(t, "127.0.0.1:443", strings.TrimPrefix(c.Config().Host, "https://"))

	var user, group int64
	_, err := fmt.Sscanf(from.Config.User, "%d:%d", &user, &group)
	check(t, err)
	if security := pod.SecurityContext; security != nil {
		user, group = ptr.Deref(security.RunAsUser, user), ptr.Deref(security.RunAsGroup, group)
	}
	if user == 0 {
		t.Fatal("the container would run as root")
	}
	args := slices.Concat(spec.Command, spec.Args)
	if len(spec.Command) == 0 {
		args = slices.Concat(from.Config.Entrypoint, spec.Args)
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()

	p := &podContainer{
		cluster: c, spec: spec, logFile: log.Name(), done: make(chan struct{}),
		// A kubelet does not check certificates either.
		client: &http.Client{Transport: &http.Transport{DialContext: thread.dial, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}},
		command: &exec.Cmd{
			Path: from.lookPath(args[0]), Args: args, Dir: "/", Stdout: log, Stderr: log,
			Env: append(slices.Clone(from.Config.Env), "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=443"),
			SysProcAttr: &syscall.SysProcAttr{
				Chroot: from.root, Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(group)}, Pdeathsig: syscall.SIGKILL,
			},
		},
	}
	check(t, thread.do(p.command.Start))
	go func() {
		p.exit = p.command.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		_ = p.command.Process.Kill() // Fails if it has exited.
		<-p.done
		lacks := func(text string) bool { return strings.Contains(p.log(), text) }
		if t.Failed() || slices.ContainsFunc([]string{"may not", "is forbidden", "no such file", "read-only file", "permission denied", "panic"}, lacks) {
			t.Errorf("the log of %s:\n%s", args[0], p.log())
		}
	})
	return p
}

// volumesOf returns the files at each mount path, the service account's included.
func (c *cluster) volumesOf(namespace string, pod corev1.PodSpec) map[string]map[string]string {
	c.t.Helper()
	volumes := map[string]map[string]string{"/var/run/secrets/kubernetes.io/serviceaccount": {
		"token": c.token(c.t, account(namespace+":"+pod.ServiceAccountName)), "ca.crt": string(c.Config().CAData), "namespace": namespace,
	}}
	for _, mount := range pod.Containers[0].VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		configMap, err := c.client.CoreV1().ConfigMaps(namespace).Get(c.t.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		check(c.t, err)
		volumes[mount.MountPath] = maps.Clone(configMap.Data)
	}
	return volumes
}

func (p *podContainer) log() string {
	p.cluster.t.Helper()
	text, err := os.ReadFile(p.logFile)
	check(p.cluster.t, err)
	return string(text)
}

// awaitProbes waits until each of the container's probes passes.
func (p *podContainer) awaitProbes() {
	c := p.cluster
	c.t.Helper()
	for _, test := range []*corev1.Probe{p.spec.ReadinessProbe, cmp.Or(p.spec.LivenessProbe, p.spec.ReadinessProbe)} {
		port, err := probe.ResolveContainerPort(test.HTTPGet.Port, &p.spec)
		check(c.t, err)
		url := fmt.Sprintf("%s://127.0.0.1:%d%s", cmp.Or(test.HTTPGet.Scheme, corev1.URISchemeHTTP), port, test.HTTPGet.Path)
		c.eventually(url+" answers", func() bool {
			select {
			case <-p.done:
				c.t.Fatalf("the container has ended: %v", p.exit)
			default:
			}
			request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, url, nil)
			check(c.t, err)
			response, err := p.client.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
}

// awaitSuccess waits for the exit status 0.
func (p *podContainer) awaitSuccess() {
	p.cluster.t.Helper()
	p.cluster.eventually("the container ends", func() bool {
		select {
		case <-p.done:
			return true
		default:
			return false
		}
	})
	check(p.cluster.t, p.exit)
}

// stop sends what a kubelet sends first.
func (p *podContainer) stop() {
	p.cluster.t.Helper()
	check(p.cluster.t, p.command.Process.Signal(syscall.SIGTERM))
	p.awaitSuccess()
}
