"""What every simulated cloud stands on: storage, the call log, faults, and the servers."""
