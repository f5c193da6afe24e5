//! Workarounds in the compiler's control flow, messages and register allocation.

workarounds! {
    /// Every group gets offset 0 in shared local memory, unless its threads copy the index that
    /// they were given from r0.0 to `sr0.1`.
    SET_LOCAL_MEMORY_OFFSET on [HSW], "Beignet, backend/src/backend/gen75_context.cpp";

    /// Stateless byte scattered messages with 32-bit addresses do not work, so private arrays have
    /// a surface.
    NO_STATELESS_BYTES on [BDW, CHV],
        "Broadwell PRM vol. 15 and Cherryview PRM vol. 16, WaNoA32ByteScatteredStatelessMessages";

    /// Typed writes go through the render cache, which takes a fence of its own.
    FENCE_RENDER_CACHE on [IVB, BYT], "Mesa, brw_memory_fence";

    /// An `any` predicate reads the flags of lanes that were never dispatched, which no masked
    /// instruction writes. So the flag is cleared first.
    CLEAR_FLAG_BEFORE_ANY on [IVB, BYT, HSW], "Beignet, commit 000d0870";

    /// The sampler misreads an integer format with a border and the nearest filter. The kernel
    /// finds the texel itself, and reads it with `ld`.
    LOAD_BORDERED_INTEGERS on [IVB, BYT, HSW], "Beignet, backend/src/libocl/src/ocl_image.cl";

    /// `ld` cannot name a layer of a 1D array, so it reads the image as a 2D array of height 1.
    LOAD_1D_ARRAY_AS_ROWS on [IVB, BYT, HSW], "Beignet, commit b8354331";

    /// With the nearest filter, a coordinate just below zero reads the first texel and not the
    /// border. Negative coordinates are replaced with -1. Intel's drivers do the like on every
    /// part, and so does Cruller.
    SNAP_NEGATIVE_COORDINATES on [IVB, BYT], "Beignet, backend/src/libocl/src/ocl_image.cl";

    /// A 1D image is filtered along v too, so a message aims at the middle of its only row. It does
    /// so on later parts as well, as Mesa allows for the fault on all of them.
    CENTRE_1D_SAMPLES on [IVB, BYT, HSW], "Mesa, i965/genX_state_upload.c";

    /// A flag that was written has to be read before the thread ends, or a later thread may hang.
    READ_FLAGS_BEFORE_END on [BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Broadwell PRM vol. 15 and Skylake PRM vol. 16, WaClearArfDependenciesBeforeEot";

    /// The notification count is cleared before each barrier. No manual gives the reason.
    CLEAR_NOTIFICATIONS on [SKL, BXT, KBL, GLK, CFL],
        "Intel's compiler, WaResetN0BeforeGatewayMessage";

    /// On early steppings, the sampler's response has to be longer than one register.
    LONG_SAMPLER_RESPONSE on [SKL], "Skylake PRM vol. 16, 0752";
}
