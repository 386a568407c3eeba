"""The secrets manager: create-only Secrets outside the stack, labelled as gardener-operator labels its own."""
