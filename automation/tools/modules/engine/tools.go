//go:build tools

// Package tools keeps the Pulumi CLI among this module's dependencies.
package tools

import _ "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi"
