"""The structs, buffers and sums that every step shares."""
