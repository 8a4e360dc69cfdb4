//! To a caller without its role, a tool does not exist.

use serde_json::{Value, json};

use crate::rig::{Gateway, command, rows};
use crate::served::{Served, Tokens};
use crate::site;

/// Without the id of its audit line.
fn error(reply: &Value) -> String {
    let error = reply["error"].to_string();
    assert!(error.contains("no such"), "{reply}");
    error.split("(id").next().unwrap().to_owned()
}

#[test]
fn nothing_of_a_restricted_tool_reaches_another_caller() {
    let tokens = Tokens::new();
    let insider = tokens.add("insider --role other --role audit");
    let outsiders = [tokens.add("plain"), tokens.add("near --role Finance")];
    let served = Served::with(&site(), &tokens);
    let apps = json!({"_meta": {"io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/ui": {}}}}});
    let lists = |caller: &str| {
        ["tools/list", "resources/list"].map(|method| {
            let list = served.ask(caller, method, apps.clone());
            assert!(list.head.contains("cache-control: no-store"));
            list.json().to_string().contains("restricted")
        })
    };
    let page = |caller: &str, tool: &str| {
        let uri = json!({"uri": format!("ui://tallygate/{tool}")});
        served.ask(caller, "resources/read", uri).json()
    };

    // The insider goes first each time, so whatever can be kept has been.
    for outsider in &outsiders {
        assert_eq!(lists(&insider), [true; 2]);
        assert_eq!(lists(outsider), [false; 2]);
        served.assert_works(&insider, "restricted");
        let [hidden, absent] = ["restricted", "absent"].map(|tool| served.call(outsider, tool));
        assert_eq!(error(&hidden.json()), error(&absent.json()));
        let wrong = json!({"name": "restricted", "arguments": {"unknown": 1}});
        let wrong = served.ask(outsider, "tools/call", wrong).json();
        assert_eq!(error(&wrong), error(&absent.json()));

        assert!(page(&insider, "restricted")["result"]["contents"][0]["text"].is_string());
        assert_eq!(
            error(&page(outsider, "restricted")).replace("restricted", "absent"),
            error(&page(outsider, "absent"))
        );
        let metrics = served.send("GET /metrics", outsider, "").body;
        assert!(metrics.contains("(other)") && !metrics.contains("restricted"));
    }
    assert!(served.audited("cached").contains(&json!(true)));
    let unasked = served.ask(&insider, "resources/list", json!({})).json();
    assert_eq!(unasked["result"]["resources"], json!([]));
}

#[test]
fn over_stdio_the_roles_are_a_setting_and_none_by_default() {
    let site = site();
    for (roles, open) in [("", false), ("sales", false), ("sales, finance", true)] {
        let setting = [("TALLYGATE_ROLES", roles)];
        let mut gateway = Gateway::start(&site.url, &setting);
        let list = gateway.ask("tools/list", json!({})).to_string();
        assert_eq!(list.contains("restricted"), open);
        let reply = gateway.call("restricted", json!({}));
        match open {
            true => assert_eq!(rows(&reply)[0]["revenue"], "25.00"),
            false => assert_eq!(error(&reply), error(&gateway.call("absent", json!({})))),
        }
        let shows = |arguments: [&str; 2], words| {
            let output = command(&site.url).envs(setting).args(arguments).output();
            String::from_utf8(output.unwrap().stdout)
                .unwrap()
                .contains(words)
        };
        assert_eq!(shows(["call", "restricted"], "25.00"), open);
        assert_eq!(shows(["tools", "--format=table"], "restricted"), open);
        assert!(shows(["tools", "--all"], "restricted"));
    }
}
