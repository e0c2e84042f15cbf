"""Per-utility statistics: roll-outs, benchmarks, outage costs, appraisals and targets."""
