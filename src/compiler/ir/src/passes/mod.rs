//! The passes that both back ends use. Each has one function, `run`, which keeps the IR valid and
//! tells whether it changed anything.

pub mod opt_cse;
pub mod opt_dce;
pub mod opt_divide;
pub mod opt_flow;
pub mod opt_fold;
pub mod opt_licm;
