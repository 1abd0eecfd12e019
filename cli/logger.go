package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"idmint/conf"
)

// newLogger logs to standard error.
func newLogger(settings conf.Logging) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(settings.LogLevel)
	if err != nil {
		return nil, err
	}
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	format.EncodeDuration = zapcore.StringDurationEncoder
	encoder := zapcore.NewConsoleEncoder(format)
	if settings.LogFormat == "json" {
		encoder = zapcore.NewJSONEncoder(format)
	}
	log := zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level))
	redis.SetLogger(driverLog{log})
	return log, mysql.SetLogger(driverLog{log})
}

// driverLog takes what the MySQL and Redis clients would print in formats of their own.
// That is detail: each failure also reaches its caller as an error.
type driverLog struct{ log *zap.Logger }

func (d driverLog) Print(values ...any) {
	d.log.Debug("mysql client", zap.String("detail", fmt.Sprint(values...)))
}

func (d driverLog) Printf(_ context.Context, format string, values ...any) {
	d.log.Debug("redis client", zap.String("detail", fmt.Sprintf(format, values...)))
}
