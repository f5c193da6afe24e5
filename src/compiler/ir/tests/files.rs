//! Runs the text files in `files/`.

use cruller_ir::passes::{opt_cse, opt_dce, opt_divide, opt_flow, opt_fold, opt_licm};
use cruller_ir::{Pass, filetest, parse, pass, run_pipeline, verify};

const PASSES: &[Pass] = &[
    pass!(opt_cse),
    pass!(opt_dce),
    pass!(opt_divide),
    pass!(opt_flow),
    pass!(opt_fold),
    pass!(opt_licm),
];

#[test]
fn files() {
    filetest::check_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files"), |mut func, names| {
        for name in names {
            let pass = PASSES.iter().find(|pass| pass.name == *name).ok_or("no such pass")?;
            run_pipeline(&mut func, &(), &[*pass])?;
            verify(&func)?;
        }
        let text = func.to_string();
        assert_eq!(parse(&text)?.to_string(), text, "the text form does not read back");
        Ok(text)
    });
}
