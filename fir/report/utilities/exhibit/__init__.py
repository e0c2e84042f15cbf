"""One utility's scorecard as an exhibit for a rate case, in Word or as one HTML file."""
