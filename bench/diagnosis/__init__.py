"""Plants faults in real sets and checks that prunus.diagnose finds them."""
