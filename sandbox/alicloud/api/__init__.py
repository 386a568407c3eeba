"""The RPC-style OpenAPI, a module for each product."""
