//! Facts about a function that both back ends use.

mod definitions;
mod divergence;
mod escapes;
mod roots;
mod shape;
mod stride;

pub use definitions::{Definition, for_each_definition};
pub use escapes::Escapes;
pub use roots::{Root, Roots};
pub use shape::{Lanes, Shape, Shapes};
