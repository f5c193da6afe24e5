//! The forms of commands and state: the value of each field, defaults included.

use std::fmt::{Debug, Display};

use cruller_hw::cmd::Command;

/// Numbers in fields whose names have one of these words select a behaviour, and are kept whole.
/// Other numbers are addresses and sizes, of which only 0, 1 and more are told apart.
const SELECTORS: [&str; 9] = [
    "mocs",
    "mode",
    "register",
    "lod",
    "quality",
    "urb_entries",
    "urb_entry",
    "max_threads",
    "per_thread_scratch",
];

/// The names and values in the `Debug` text of a structure that holds no other.
pub fn fields(debug: &str) -> impl Iterator<Item = (&str, &str)> {
    let inner = debug.split_once("{ ").and_then(|(_, rest)| rest.rsplit_once(" }"));
    inner.map_or("", |(inner, _)| inner).split(", ").filter_map(|field| field.split_once(": "))
}

/// A form for each field. The `Display` text of `state` starts with its name in the manuals.
pub fn field_forms(state: &(impl Debug + Display)) -> Vec<String> {
    let (debug, display) = (format!("{state:?}"), state.to_string());
    let name = display.split(' ').next().unwrap_or_default();
    let form = |(field, value): (&str, &str)| {
        let selects = field == "mask" || SELECTORS.iter().any(|word| field.contains(word));
        match value.parse::<u64>() {
            Ok(2..) if !selects => format!("state {name} {field}>1"),
            _ => format!("state {name} {field}={value}"),
        }
    };
    fields(&debug).map(form).collect()
}

/// The command with the combination of bits that it sets, and its fields.
pub fn command_forms(command: &Command, dwords: &[u32]) -> Vec<String> {
    let mut form = format!("command {}", command.name());
    if let Command::MiLoadRegisterImm(_) = command {
        let write = |pair: &[u32]| format!("state register {:#x}={:#x}", pair[0], pair[1]);
        return dwords[1..].chunks_exact(2).map(write).chain([form]).collect();
    }
    for (field, value) in fields(&format!("{command:?}")) {
        if value == "true" || value.starts_with("Some(") {
            form += &format!(" {field}");
        }
    }
    let mut forms = field_forms(command);
    forms.push(form);
    forms
}
