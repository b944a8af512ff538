warpline completion fish | source
