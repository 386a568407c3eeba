"""Stands in for the kubelet, etcd-druid and the token requestor, so that a Garden really runs."""
