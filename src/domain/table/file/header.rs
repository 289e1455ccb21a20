//! Recognises a row that is probably a header, so that it does not become an example.

/// Words that are common in column names and rare in data.
const COLUMN_NAME_WORDS: &str = "input inputs output outputs in out result results expected source \
    target before after original raw name names surname first last full short firstname lastname \
    fullname initial initials user username email phone number address city date text string word \
    value column col field id code";

/// The number of later rows that a row is compared with.
const COMPARED_ROW_COUNT: usize = 50;

/// Whether `row` differs from `later_rows` as column names differ from data. The last cell of each
/// row is its output.
pub fn resembles_header(row: &[String], later_rows: &[&[String]]) -> bool {
    let later_rows = &later_rows[..later_rows.len().min(COMPARED_ROW_COUNT)];
    let is_label = |cell: &String| cell.trim_start().starts_with(char::is_alphabetic);
    if later_rows.is_empty() || !row.iter().all(is_label) {
        return false;
    }
    // Whether a property is absent from `row`, and present in every later row.
    let lacks = |column: usize, has_property: &dyn Fn(&str) -> bool| {
        let mut cells = later_rows.iter().map(|row| &row[column]).filter(|cell| !cell.is_empty());
        !has_property(&row[column])
            && cells.clone().count() > 0
            && cells.all(|cell| has_property(cell))
    };
    let has_digit = |cell: &str| cell.contains(|character: char| character.is_ascii_digit());
    let has_symbol = |cell: &str| {
        cell.contains(|character: char| !character.is_alphanumeric() && !" _".contains(character))
    };
    let has_capital = |cell: &str| cell.contains(char::is_uppercase);
    let is_lowercase = |cell: &str| !has_capital(cell);
    let has_space = |cell: &str| cell.trim().contains(' ');
    let (columns, output_column) = (0..row.len(), row.len() - 1);
    if columns.clone().any(|column| lacks(column, &|cell| !is_column_name(cell))) {
        return true;
    }
    let examples = || later_rows.iter().filter(|row| !row[output_column].is_empty());
    let is_output_unrelated = !is_output_copied(row);
    let is_distinct = |column| {
        let properties: [&dyn Fn(&str) -> bool; 5] =
            [&has_digit, &has_symbol, &has_capital, &is_lowercase, &has_space];
        properties.into_iter().any(|property| lacks(column, property))
    };
    is_output_unrelated && examples().count() > 0 && examples().all(|row| is_output_copied(row))
        || is_output_unrelated && later_rows.len() > 1 && columns.clone().all(is_distinct)
        || columns.clone().all(|column| lacks(column, &has_digit))
}

/// Whether `cell` has a word, and all its words are common in column names.
pub fn is_column_name(cell: &str) -> bool {
    let is_listed =
        |word: &str| COLUMN_NAME_WORDS.split(' ').any(|listed| listed.eq_ignore_ascii_case(word));
    let words = cell.split(|character: char| !character.is_alphabetic());
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    words.peek().is_some() && words.all(is_listed)
}

/// Whether every letter and digit of the output of `row` occurs in its inputs, ignoring case.
fn is_output_copied(row: &[String]) -> bool {
    let Some((output, inputs)) = row.split_last() else { return false };
    let inputs = inputs.concat().to_lowercase();
    output
        .to_lowercase()
        .chars()
        .filter(|character| character.is_alphanumeric())
        .all(|character| inputs.contains(character))
}
