"""The template and expression languages that manifests may hold."""
