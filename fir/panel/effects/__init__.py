"""What a treatment does to an outcome within the same entities. Start with `fir.effect`."""
