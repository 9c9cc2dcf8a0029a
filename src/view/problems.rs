//! Problems as a compiler shows them.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use super::Style;
use crate::commands::check::Checked;
use crate::document::{Problem, Source};
use crate::text;

/// Nobody reads more; `--json` has them all.
const SHOWN: usize = 200;
/// Bytes of a line that are quoted.
const QUOTED: usize = 2000;

pub fn problems(checked: &Checked, style: Style) -> String {
    let renderer = if style.colour { Renderer::styled() } else { Renderer::plain() };
    let renderer = renderer.term_width(style.width.map_or(140, usize::from).max(40));
    let (errors, warnings): (Vec<_>, Vec<_>) =
        checked.problems.iter().partition(|problem| problem.is_error());
    // Errors come last, where the eye lands.
    let shown =
        warnings.iter().take(SHOWN.saturating_sub(errors.len())).chain(errors.iter().take(SHOWN));
    let mut parts: Vec<String> = shown
        .map(|problem| {
            let config = checked.config.as_ref().filter(|config| config.file == problem.file);
            render(&renderer, problem, config.or_else(|| checked.library.source(&problem.file)))
        })
        .collect();
    let hidden = match checked.problems.len() - parts.len() {
        0 => String::new(),
        hidden => format!("; {hidden} not shown, see --json"),
    };
    let library = &checked.library;
    let boards =
        library.boards.iter().filter(|board| library.subjects.contains(&board.source.file));
    parts.push(format!(
        "{}, {} in {} and {}{hidden}",
        text::count(errors.len(), "error"),
        text::count(warnings.len(), "warning"),
        text::count(library.subject_plans().count(), "plan"),
        text::count(boards.count(), "board")
    ));
    parts.join("\n\n")
}

fn render(renderer: &Renderer, problem: &Problem, source: Option<&Source>) -> String {
    let level = if problem.is_error() { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(text::line(&problem.message, 1000)).id(problem.code);
    let path = text::plain(&problem.file);
    let group = match source.filter(|_| problem.span != (0..0)) {
        Some(source) => {
            let span = source.line_span(problem.line);
            let line = &source.text[span.clone()];
            let line = &line[..line.floor_char_boundary(QUOTED)];
            let within = |offset: usize| offset.saturating_sub(span.start).min(line.len());
            let (start, end) = (within(problem.span.start), within(problem.span.end));
            let [before, marked, after] =
                [&line[..start], &line[start..end], &line[end..]].map(text::plain);
            let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
            let snippet = Snippet::source(before + &marked + &after).line_start(problem.line);
            title.element(snippet.path(path).annotation(mark))
        }
        None => title.element(Origin::path(path).line(problem.line)),
    };
    renderer.render(&[group])
}
