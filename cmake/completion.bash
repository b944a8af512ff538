source <("${1:-warpline}" completion bash)
