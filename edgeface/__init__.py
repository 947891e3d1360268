"""A face-recognition door lock for the Raspberry Pi."""
