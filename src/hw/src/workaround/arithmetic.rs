//! Workarounds in the compiler's arithmetic and conversions.

workarounds! {
    /// Before Gen8 a `mul` reads only 16 bits of its second dword, and on the later Atoms it needs
    /// operands that are a qword apart. The product is made from those with the two words.
    SPLIT_DWORD_MULTIPLY on [IVB, BYT, HSW, CHV, BXT, GLK],
        "Ivy Bridge PRM vol. 4 part 3, 6.43; Broxton PRM vol. 6, Register Region Restrictions";
    /// The math unit divides at most eight integers at once.
    NARROW_INTEGER_DIVISION on [IVB, BYT, HSW, BDW, CHV, SKL, BXT, KBL, GLK, CFL],
        "Ivy Bridge PRM vol. 4 part 3, 6.41; Mesa for the later parts";
    /// Where one operand has 64 bits, each element of a source has to start a qword. A narrower
    /// source is spread out first.
    QWORD_REGIONS on [CHV, BXT, GLK],
        "Broxton PRM vol. 6, Register Region Restrictions";
    /// An instruction that writes two registers also moves on to the next register of each source.
    /// One with a shorter source is cut in two.
    TWO_REGISTER_SOURCES on [IVB, BYT, HSW],
        "Ivy Bridge PRM vol. 4 part 3, 3.3.9, rule 3E";
    /// A `cmp` to the null register needs the `Switch` option.
    SWITCH_ON_COMPARE on [IVB, BYT, HSW],
        "Ivy Bridge PRM vol. 4 part 3, 6.17";
    /// A `cmp` of sixteen dwords releases its flag too early, so it takes eight at a time.
    NARROW_COMPARE on [IVB, BYT],
        "Ivy Bridge PRM vol. 4 part 3, 6.17; WaCMPInstFlagDepClearedEarly in Mesa";
    /// A three-source instruction writes at most one register.
    NARROW_THREE_SOURCE on [IVB, BYT],
        "Ivy Bridge PRM vol. 4 part 3, 3.3.9, rule 7A";
    /// The execution size and the regions of an instruction on doubles count 32-bit halves.
    DOUBLES_AS_HALVES on [IVB, BYT],
        "Ivy Bridge PRM vol. 4 part 3, 3.3.9, rule 5A";
    /// Both registers of an instruction on eight doubles take the same four bits of the execution
    /// mask, so it takes four at a time.
    FOUR_DOUBLES on [IVB, BYT],
        "Mesa's Intel compiler, get_fpu_lowered_simd_width";
    /// A conversion to doubles passes over every other element of its source, so the region names
    /// each one twice.
    REPEAT_CONVERTED_SOURCE on [IVB, BYT],
        "Mesa's Intel compiler, brw_MOV";
    /// A double is converted to a float by rounding towards zero. It is rounded to a float's
    /// precision first, which leaves the conversion nothing to round.
    ROUND_BEFORE_NARROWING on [IVB, BYT],
        "Ivy Bridge PRM vol. 4 part 3, 2.4.5";
}
