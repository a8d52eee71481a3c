"""The memd daemon. Its Python API is private: programs use `memd_client`."""
