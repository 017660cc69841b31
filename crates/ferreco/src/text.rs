//! Tables for a terminal.

/// Lines of cells, the first flush left and the others flush right.
pub(crate) fn aligned(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let cell = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", width(0)),
        _ => format!("{cell:>0$}", width(column) + 2),
    };
    let line =
        |cells: &Vec<String>| cells.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned() + "\n";
    lines.iter().map(line).collect()
}
