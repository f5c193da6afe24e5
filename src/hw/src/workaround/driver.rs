//! Workarounds in the driver's commands, state and memory.

workarounds! {
    /// `MEDIA_VFE_STATE` may change only after a stalling `PIPE_CONTROL`.
    STALL_BEFORE_VFE_STATE on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Skylake PRM vol. 2a, MEDIA_VFE_STATE, as cited by Mesa's Intel drivers";
}
