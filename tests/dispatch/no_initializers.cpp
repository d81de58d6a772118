// Lets kernels link without having been isolated.

extern "C" void (*const sinter_isolated_initializers[])() = {nullptr};
