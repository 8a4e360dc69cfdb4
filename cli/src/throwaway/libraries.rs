//! What to install when PostgreSQL's programs lack a library, as the downloaded ones can.

/// By the start of a library's file name: its package for apt, and for Homebrew.
const PACKAGES: [(&str, &str, &str); 9] = [
    ("libxml2", "libxml2", "libxml2"),
    ("libssl", "libssl3", "openssl@3"),
    ("libcrypto", "libssl3", "openssl@3"),
    ("libgssapi", "libgssapi-krb5-2", "krb5"),
    ("liblz4", "liblz4-1", "lz4"),
    ("libzstd", "libzstd1", "zstd"),
    ("libz.", "zlib1g", "zlib"),
    ("libreadline", "libreadline8", "readline"),
    ("libxslt", "libxslt1.1", "libxslt"),
];

/// `log` has what the system's loader said. None if it missed no library.
pub(super) fn advice(log: &str) -> Option<String> {
    let on_linux = log.split_once("error while loading shared libraries: ");
    let (_, rest) = on_linux.or_else(|| log.split_once("Library not loaded: "))?;
    let path = rest.split([':', '\n']).next()?.trim_matches(['\'', ' ']);
    let library = path.rsplit('/').next()?;
    let known = PACKAGES
        .iter()
        .find(|(start, ..)| library.starts_with(start));
    let (whole, alone) = match on_linux {
        Some(_) => (
            "`apt install postgresql`, `dnf install postgresql-server postgresql-contrib` or `pacman -S postgresql`",
            known.map(|(start, apt, _)| match *start {
                "libxml2" => {
                    "`apt install libxml2` before Ubuntu 25.10, or `pacman -S libxml2-legacy`"
                        .to_owned()
                }
                _ => format!("`apt install {apt}`"),
            }),
        ),
        None => (
            "`brew install postgresql@17`",
            known.map(|(_, _, brew)| format!("`brew install {brew}`")),
        ),
    };
    let alone = alone.map(|command| format!(" The library alone comes with {command}."));
    Some(format!(
        "PostgreSQL cannot start, because this machine lacks {library}. Install PostgreSQL itself, which is then used: {whole}.{}",
        alone.unwrap_or_default()
    ))
}
