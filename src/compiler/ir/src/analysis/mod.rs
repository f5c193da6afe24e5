//! Facts about a function that both back ends use.

mod divergence;
mod escapes;
mod roots;
mod shape;
mod stride;

pub use escapes::Escapes;
pub use roots::{Root, Roots};
pub use shape::{Lanes, Shape, Shapes};
