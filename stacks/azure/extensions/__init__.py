"""What particular ARM types need beyond a PUT and a DELETE."""
