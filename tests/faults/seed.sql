INSERT INTO stores VALUES (1, 'east'), (2, 'west'), (3, 'west');
INSERT INTO sales SELECT n, 1 + n % 3, 1.25 FROM generate_series(1, 60) n;
INSERT INTO staff SELECT n, 1 + n % 20, NULL, '2020-01-01', 60000, n <= 300 FROM generate_series(1, 1000) n;
INSERT INTO members SELECT n, (ARRAY['gold', 'Gold', 'GOLD', 'tin'])[1 + n % 4] FROM generate_series(1, 100) n;
INSERT INTO discounts VALUES ('gold', 10);
