//! A bundle's `manifest.json`, in version 0.3 of the format.

use serde_json::{Map, Value, json};
use tallygate::spec::{Mask, Tool};

use super::package::Package;

pub(super) const ENTRY_POINT: &str = if cfg!(windows) {
    "server/gateway.exe"
} else {
    "server/gateway"
};

/// What Claude Desktop asks for, and hands to the gateway in its environment.
struct Setting {
    variable: &'static str,
    title: &'static str,
    description: &'static str,
    /// The gateway does not start without its secrets, and everything else is optional.
    is_secret: bool,
}

// The host fills in values with JavaScript's `replace`, to which `$$` and `$&` mean something else.
const DATABASE_URL: Setting = Setting {
    variable: "DATABASE_URL",
    title: "Database URL",
    description: "postgres://USER:PASSWORD@HOST/NAME. Percent-encode any symbol in the password, and always write $ as %24.",
    is_secret: true,
};
const MASK_KEY: Setting = Setting {
    variable: "TALLYGATE_MASK_KEY",
    title: "Mask key",
    description: "The secret with which some columns are hashed. It must have at least 16 characters, and no $.",
    is_secret: true,
};
const AUDIT_LOG: Setting = Setting {
    variable: "TALLYGATE_AUDIT_LOG",
    title: "Audit log",
    description: "The full path of a file that gets a line for each call. Without one, the lines go to the client's log.",
    is_secret: false,
};
const ROLES: Setting = Setting {
    variable: "TALLYGATE_ROLES",
    title: "Roles",
    description: "Your roles, separated by commas. Some tools are shown only to those with a role.",
    is_secret: false,
};

pub(super) fn describe(package: &Package, tools: &[&Tool]) -> Value {
    let mut columns = tools.iter().flat_map(|tool| &tool.columns);
    let hashes = columns.any(|column| column.mask == Some(Mask::Hash));
    let has_roles = tools.iter().any(|tool| !tool.roles.is_empty());
    let (mut env, mut user_config) = (Map::new(), Map::new());
    for setting in [DATABASE_URL, AUDIT_LOG]
        .into_iter()
        .chain(hashes.then_some(MASK_KEY))
        .chain(has_roles.then_some(ROLES))
    {
        let key = setting
            .variable
            .trim_start_matches("TALLYGATE_")
            .to_ascii_lowercase();
        env.insert(
            setting.variable.into(),
            format!("${{user_config.{key}}}").into(),
        );
        let question = json!({
            "type": "string",
            "title": setting.title,
            "description": setting.description,
            "sensitive": setting.is_secret,
            "required": setting.is_secret,
        });
        user_config.insert(key, question);
    }
    let tools: Vec<_> = tools
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.description}))
        .collect();
    let description = package.description.as_deref();
    // The format demands an author.
    let author = package.authors.first().unwrap_or(&package.name);
    let platform = match std::env::consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    let binary = format!("${{__dirname}}/{ENTRY_POINT}");
    // Claude Desktop may unpack the binary without its run bit, and a script of ours without that too.
    let (command, arguments) = match cfg!(windows) {
        true => (&*binary, vec![]),
        false => (
            "/bin/sh",
            vec![
                "-c",
                r#"[ -x "$0" ] || chmod u+x "$0"; exec "$0" "$@""#,
                &binary,
            ],
        ),
    };
    json!({
        "manifest_version": "0.3",
        "name": package.name,
        "version": package.version,
        "description": description.unwrap_or("Approved aggregates from a PostgreSQL database"),
        "author": {"name": author},
        "server": {
            "type": "binary",
            "entry_point": ENTRY_POINT,
            "mcp_config": {"command": command, "args": arguments, "env": env},
        },
        "tools": tools,
        "user_config": user_config,
        "compatibility": {"platforms": [platform]},
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use tallygate_compiler::Project;

    use super::*;

    #[test]
    fn the_mask_key_is_asked_for_only_if_a_column_is_hashed() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let package = Package::at(root).unwrap();
        let compiled = Project::read(root).unwrap().compile().unwrap();
        let mut tool = compiled.tools[0].spec().clone();
        let mut with = |mask| {
            tool.columns[0].mask = Some(mask);
            describe(&package, &[&tool])
        };
        assert!(!with(Mask::Redact).to_string().contains("mask_key"));
        let manifest = with(Mask::Hash);
        assert_eq!(manifest["user_config"]["mask_key"]["sensitive"], true);
        assert_eq!(manifest["user_config"]["mask_key"]["required"], true);
        assert_eq!(
            manifest["server"]["mcp_config"]["env"]["TALLYGATE_MASK_KEY"],
            "${user_config.mask_key}"
        );
    }
}
