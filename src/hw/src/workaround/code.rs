//! Workarounds in the compiler's control flow, messages and register allocation.

workarounds! {}
