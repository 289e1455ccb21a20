//! The hidden flag `--tune`.

use itertools::Itertools;

use crate::runtime::tuning::TABLE;

/// Applies `assignment`, which is `NAME=VALUE`. The error for an unknown name lists the table.
pub fn apply_assignment(assignment: &str) -> Result<(), String> {
    let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
    let Some(row) = TABLE.iter().find(|row| row.name.eq_ignore_ascii_case(name)) else {
        let rows =
            TABLE.iter().map(|row| format!("{}={}:{}", row.name, row.value(), row.description));
        return Err(format!(
            "unknown parameter `{name}`; the parameters are\n{}",
            rows.format("\n")
        ));
    };
    row.set_value(value.parse().map_err(|error| format!("invalid value `{value}`: {error}"))?)
}
