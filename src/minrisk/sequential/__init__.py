"""Learning while acting: experiments, bandits and Markov decision processes."""
