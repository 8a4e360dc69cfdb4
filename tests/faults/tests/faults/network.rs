//! A network that drops connections, or stops carrying anything.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use crate::rig::{Site, eventually, failure, rows};
use crate::{SERVER, site};

/// A proxy on loopback.
#[derive(Default)]
struct Network {
    silent: AtomicBool,
    /// Connections that the gateway has not closed.
    open: AtomicUsize,
    /// How often the gateway has sent something.
    sends: AtomicUsize,
    clients: Mutex<Vec<TcpStream>>,
    /// The first packet of each connection.
    greetings: Mutex<Vec<Vec<u8>>>,
}

impl Network {
    fn start() -> (Arc<Self>, Site) {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let site = site().through(listener.local_addr().unwrap().port());
        let network = Arc::new(Self::default());
        let shared = Arc::clone(&network);
        thread::spawn(move || {
            for client in listener.incoming() {
                shared.link(client.unwrap());
            }
        });
        (network, site)
    }

    fn link(self: &Arc<Self>, client: TcpStream) {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, SERVER.port().unwrap())).unwrap();
        self.open.fetch_add(1, SeqCst);
        self.clients
            .lock()
            .unwrap()
            .push(client.try_clone().unwrap());
        for (from, to, outward) in [(&client, &server, true), (&server, &client, false)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            let network = Arc::clone(self);
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                let mut is_first = outward;
                while let Ok(length @ 1..) = from.read(&mut buffer) {
                    if std::mem::take(&mut is_first) {
                        network
                            .greetings
                            .lock()
                            .unwrap()
                            .push(buffer[..length].to_vec());
                    }
                    network.sends.fetch_add(outward.into(), SeqCst);
                    if !network.silent.load(SeqCst) && to.write_all(&buffer[..length]).is_err() {
                        break;
                    }
                }
                network.open.fetch_sub(outward.into(), SeqCst);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
    }
}

#[test]
fn a_dropped_idle_connection_costs_no_call() {
    let (network, site) = Network::start();
    let mut gateway = site.gateway();
    gateway.assert_works();
    for client in network.clients.lock().unwrap().drain(..) {
        client.shutdown(Shutdown::Both).unwrap();
    }
    gateway.assert_works();
    assert_eq!(network.clients.lock().unwrap().len(), 1);
}

#[test]
fn a_silent_network_ends_in_the_timeout_and_leaks_nothing() {
    let (network, site) = Network::start();
    let mut gateway = site.gateway();
    for _ in 0..3 {
        gateway.begin("slow", json!({"seconds": 0.2}));
    }
    for _ in 0..3 {
        rows(&gateway.receive());
    }
    network.silent.store(true, SeqCst);
    failure(&gateway.call("hurried", json!({})), "time limit");
    // A new connection is given up long before this tool's 30 s.
    failure(&gateway.call("revenue", json!({})), "unavailable");
    eventually("every connection is closed", || {
        network.open.load(SeqCst) == 0
    });

    network.silent.store(false, SeqCst);
    gateway.assert_works();
    eventually("one connection is left", || site.connections() == 1);
}

#[test]
fn a_direct_statement_is_one_round_trip() {
    let (network, site) = Network::start();
    let mut gateway = site.gateway();
    // It reads no table, so no drift check follows it.
    rows(&gateway.call("words", json!({})));
    let before = network.sends.load(SeqCst);
    for _ in 0..10 {
        rows(&gateway.call("words", json!({})));
    }
    assert_eq!(network.sends.load(SeqCst) - before, 10);
}

/// Supabase's pooler trims the NULs from the packet's end, and refuses it if a value goes with them.
#[test]
fn each_start_up_packet_has_our_name_and_no_empty_value() {
    let (network, site) = Network::start();
    let mut gateway = site.gateway();
    // Stopping its query takes the same kind of connection as a pooler gets.
    failure(
        &gateway.call("hurried", json!({"seconds": 60})),
        "time limit",
    );
    eventually("it connects again", || {
        network.greetings.lock().unwrap().len() >= 2
    });
    for packet in network.greetings.lock().unwrap().iter() {
        let text = String::from_utf8_lossy(&packet[8..]);
        assert!(
            text.contains("application_name\0tallygate") && !text.contains("\0\0\0"),
            "{text:?}"
        );
    }
}
