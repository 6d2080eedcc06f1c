"""Speed and error rates, measured on changes whose true effect is known. Run with `./dev bench`."""
