"""Follow-up times, of which some end in an event and the others are censored."""
