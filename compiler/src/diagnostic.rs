//! What the compiler tells an author, and the one place that renders it.

use std::fmt;
use std::ops::{Deref, Range};

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};

use crate::source::{Source, Span};

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The stable name of a kind of diagnostic. `docs/diagnostics.md` has an entry for each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

codes! {
    File = "file",
    Policy = "policy",
    Undecided = "undecided",
    Unprepared = "unprepared",
    Header = "header",
    Parameter = "parameter",
    Example = "example",
    Syntax = "syntax",
    TooLarge = "too-large",
    NotARead = "not-a-read",
    Unsupported = "unsupported",
    UnknownTable = "unknown-table",
    UnknownColumn = "unknown-column",
    UnknownFunction = "unknown-function",
    HiddenColumn = "hidden-column",
    Ambiguous = "ambiguous",
    Grouping = "grouping",
    DuplicateColumn = "duplicate-column",
    PrivateRows = "private-rows",
    RowValue = "row-value",
    Differencing = "differencing",
    Grain = "grain",
    Approximate = "approximate",
    Masked = "masked",
    Database = "database",
    Withheld = "withheld",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// A diagnostic that does not know its file yet.
#[derive(Clone, Debug)]
pub(crate) struct Refusal(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    code: Code,
    span: Span,
    message: String,
    help: Option<String>,
    labels: Vec<(Span, String)>,
}

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

impl Refusal {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            code,
            span,
            message: message.into(),
            help: None,
            labels: Vec::new(),
        }))
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Puts words at a place: the refusal's own, or a second one.
    pub fn label(mut self, span: Span, label: impl Into<String>) -> Self {
        if !span.is_nowhere() {
            self.0.labels.push((span, label.into()));
        }
        self
    }

    pub fn in_file(self, source: &Source) -> Diagnostic {
        let Parts {
            code,
            span,
            message,
            help,
            labels,
        } = *self.0;
        let (line, column) = source.locate(span.start);
        Diagnostic {
            file: source.path.clone(),
            line,
            column,
            severity: Severity::Error,
            code,
            message,
            help,
            source: source.clone(),
            span,
            labels,
        }
    }
}

/// "did you mean …" if one of `known` is close to `name`, or else the names to choose from.
pub(crate) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    let wanted = name.to_lowercase();
    let closest = known
        .iter()
        .map(|candidate| {
            (
                strsim::osa_distance(&wanted, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= (wanted.len() / 3).max(1))
        .min();
    match closest {
        Some((0, candidate)) if *candidate != name => {
            format!("did you mean `\"{candidate}\"`? Letter case counts")
        }
        Some((_, candidate)) => format!("did you mean `{candidate}`?"),
        None if known.is_empty() => "there is none to choose from".to_owned(),
        None if known.len() > LISTED => format!("choose from {}, …", known[..LISTED].join(", ")),
        None => format!("choose from {}", known.join(", ")),
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
    source: Source,
    span: Span,
    labels: Vec<(Span, String)>,
}

impl Diagnostic {
    pub fn render(&self, color: bool) -> String {
        let text = &*self.source.text;
        let range = |span: Span| -> Range<usize> {
            text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end)
        };
        let (here, elsewhere): (Vec<_>, Vec<_>) = self
            .labels
            .iter()
            .partition(|(span, _)| range(*span) == range(self.span));
        let label = here.first().map(|(_, label)| label.as_str());
        let snippet = Snippet::source(text)
            .path(&self.file)
            .annotation(AnnotationKind::Primary.span(range(self.span)).label(label))
            .annotations(
                elsewhere
                    .iter()
                    .map(|(span, label)| AnnotationKind::Context.span(range(*span)).label(label)),
            );
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        // Only titles and labels are stripped of control characters by the renderer.
        let help = self.help.iter().map(|help| {
            Level::HELP.message(help.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}"))
        });
        let title = level.primary_title(&self.message).id(self.code.name());
        let report = if text.is_empty() {
            title.element(Origin::path(&self.file))
        } else {
            title.element(snippet)
        }
        .elements(help);
        let renderer = if color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[report])
    }
}

#[derive(Clone, Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut all: Vec<_> = diagnostics.into_iter().collect();
        all.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
        Self(all)
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rendered: Vec<_> = self
            .iter()
            .map(|diagnostic| diagnostic.render(false))
            .collect();
        f.write_str(&rendered.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}
