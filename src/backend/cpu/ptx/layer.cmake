headrace_layer(headrace_ptx src/backend/cpu/ptx/*.c)
