package controlplane

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
)

// Start runs etcd and kube-apiserver inside this process, and returns once
// they are ready. ctx bounds start-up only: call Stop to end them. Several
// control planes can run at once.
//
// Kubernetes logs through klog, which is process-wide: from this call on, all
// of the process's klog output goes to the log file of the latest Start.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	return start(ctx, opts, func(cp *ControlPlane) error {
		log, err := os.OpenFile(cp.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("open the log file: %w", err)
		}
		cp.onStop(log.Close)
		if err := redirectKlog(log); err != nil {
			return err
		}
		etcdURL, err := cp.startEtcd(ctx, log)
		if err != nil {
			return fmt.Errorf("start etcd: %w", err)
		}
		if err := cp.startAPIServer(ctx, etcdURL, 0); err != nil {
			return fmt.Errorf("start kube-apiserver: %w", err)
		}
		return nil
	})
}

func redirectKlog(log io.Writer) error {
	// klog copies each line to every lower severity, so one output has them all.
	klog.SetOutput(io.Discard)
	klog.SetOutputBySeverity("INFO", log)
	klog.LogToStderr(false)
	var flags flag.FlagSet
	klog.InitFlags(&flags)
	return flags.Set("stderrthreshold", "FATAL")
}

// startEtcd starts a single member with no peer listener, and returns its URL.
func (cp *ControlPlane) startEtcd(ctx context.Context, log zapcore.WriteSyncer) (string, error) {
	socket := url.URL{Scheme: "unix", Path: cp.path("etcd.sock")}
	config := embed.NewConfig()
	config.Dir = cp.path("etcd")
	config.ListenClientUrls = []url.URL{socket}
	config.AdvertiseClientUrls = []url.URL{socket}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.UnsafeNoFsync = true
	config.TickMs, config.ElectionMs = 20, 100 // A lone member need not wait to elect itself.
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(encoder, log, zap.ErrorLevel)).Named("etcd"))

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return "", err
	}
	cp.onStop(func() error {
		etcd.Close()
		return nil
	})
	client := v3client.New(etcd.Server)
	cp.onStop(func() error {
		_ = client.Close() // It has no connection, and reports only that its context has ended.
		return nil
	})
	cp.put = func(ctx context.Context, key string, value []byte) error {
		_, err := client.Put(ctx, key, string(value))
		return err
	}
	select {
	case <-etcd.Server.ReadyNotify():
		return "unix://" + socket.Path, ctx.Err()
	case err := <-etcd.Err():
		return "", err
	case <-time.After(startTimeout):
		return "", errors.New("not ready in time")
	}
}
