-- What Tradewind at commit 964409f wrote, by make.py. Never edit it. Its Fernet key is 32 zero bytes.
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE account (
	id INTEGER NOT NULL, 
	username VARCHAR(250) NOT NULL, 
	login VARCHAR(250) NOT NULL, 
	email VARCHAR(250) NOT NULL, 
	first_name VARCHAR(250) NOT NULL, 
	last_name VARCHAR(250) NOT NULL, 
	roles TEXT NOT NULL, 
	password_hash TEXT, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT pk_account PRIMARY KEY (id)
);
INSERT INTO "account" VALUES(1,'Ann','ann','','','','["sales"]',NULL,'2024-03-05 12:00:00.000000');
CREATE TABLE asset_delivery (
	event_id VARCHAR(32) NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250), 
	counts BOOLEAN NOT NULL, 
	CONSTRAINT pk_asset_delivery PRIMARY KEY (event_id, dag_id), 
	CONSTRAINT fk_asset_delivery_dag FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT fk_asset_delivery_asset_event FOREIGN KEY(event_id) REFERENCES asset_event (id) ON DELETE CASCADE
);
INSERT INTO "asset_delivery" VALUES('53fc369e57f38e3ac5cf3bcf385499cb','consumer','dataset_triggered__2024-03-05T12:00:10+00:00',1);
INSERT INTO "asset_delivery" VALUES('c1f064410bd592b07ce4a38234ce1f24','consumer','dataset_triggered__2024-03-05T12:00:17+00:00',1);
INSERT INTO "asset_delivery" VALUES('c750707d11b53513250ee41991ed6f3c','consumer','dataset_triggered__2024-03-05T12:00:20+00:00',1);
CREATE TABLE asset_event (
	id VARCHAR(32) NOT NULL, 
	name VARCHAR(1500) NOT NULL, 
	uri VARCHAR(3000) NOT NULL, 
	extra TEXT NOT NULL, 
	aliases TEXT NOT NULL, 
	timestamp DATETIME NOT NULL, 
	source_dag_id VARCHAR(250) NOT NULL, 
	source_run_id VARCHAR(250) NOT NULL, 
	source_task_id VARCHAR(250) NOT NULL, 
	source_map_index INTEGER NOT NULL, 
	source_interval_start DATETIME, 
	source_interval_end DATETIME, 
	partition_key VARCHAR(250), 
	partition_date DATETIME, 
	CONSTRAINT pk_asset_event PRIMARY KEY (id)
);
INSERT INTO "asset_event" VALUES('53fc369e57f38e3ac5cf3bcf385499cb','joined','joined','{}','[]','2024-03-05 12:00:10.000000','d','scheduled__2024-03-04T00:00:00+00:00','join',-1,'2024-03-04 00:00:00.000000','2024-03-05 00:00:00.000000',NULL,NULL);
INSERT INTO "asset_event" VALUES('c1f064410bd592b07ce4a38234ce1f24','joined','joined','{}','[]','2024-03-05 12:00:17.000000','d','scheduled__2024-03-03T00:00:00+00:00','join',-1,'2024-03-03 00:00:00.000000','2024-03-04 00:00:00.000000',NULL,NULL);
INSERT INTO "asset_event" VALUES('c750707d11b53513250ee41991ed6f3c','joined','joined','{}','[]','2024-03-05 12:00:20.000000','d','backfill__2024-02-01T00:00:00+00:00','join',-1,'2024-02-01 00:00:00.000000','2024-02-02 00:00:00.000000',NULL,NULL);
CREATE TABLE asset_event_name (
	digest VARCHAR(32) NOT NULL, 
	event_id VARCHAR(32) NOT NULL, 
	CONSTRAINT pk_asset_event_name PRIMARY KEY (digest, event_id), 
	CONSTRAINT fk_asset_event_name_asset_event FOREIGN KEY(event_id) REFERENCES asset_event (id) ON DELETE CASCADE
);
INSERT INTO "asset_event_name" VALUES('32b6598b0956a2035ed524e207eec28d','53fc369e57f38e3ac5cf3bcf385499cb');
INSERT INTO "asset_event_name" VALUES('8d7a883a382bb25b05973f698b550e2f','53fc369e57f38e3ac5cf3bcf385499cb');
INSERT INTO "asset_event_name" VALUES('32b6598b0956a2035ed524e207eec28d','c1f064410bd592b07ce4a38234ce1f24');
INSERT INTO "asset_event_name" VALUES('8d7a883a382bb25b05973f698b550e2f','c1f064410bd592b07ce4a38234ce1f24');
INSERT INTO "asset_event_name" VALUES('32b6598b0956a2035ed524e207eec28d','c750707d11b53513250ee41991ed6f3c');
INSERT INTO "asset_event_name" VALUES('8d7a883a382bb25b05973f698b550e2f','c750707d11b53513250ee41991ed6f3c');
CREATE TABLE asset_state_store (
	name_digest VARCHAR(32) NOT NULL, 
	"key" VARCHAR(512) NOT NULL, 
	json TEXT NOT NULL, 
	expires_at DATETIME, 
	CONSTRAINT pk_asset_state_store PRIMARY KEY (name_digest, "key")
);
INSERT INTO "asset_state_store" VALUES('05cad665c0eb35e9ff4b973b745d0f0f','mark','8',NULL);
CREATE TABLE assignment (
	attempt_id VARCHAR(32) NOT NULL, 
	queue VARCHAR(250), 
	fileloc TEXT NOT NULL, 
	dags_folder TEXT NOT NULL, 
	token_digest VARCHAR(64), 
	key_digest VARCHAR(64), 
	claimed_at DATETIME, 
	heard_at DATETIME, 
	timeout_seconds INTEGER NOT NULL, 
	outcome TEXT, 
	is_news BOOLEAN NOT NULL, 
	CONSTRAINT pk_assignment PRIMARY KEY (attempt_id), 
	CONSTRAINT fk_assignment_attempt FOREIGN KEY(attempt_id) REFERENCES attempt (id) ON DELETE CASCADE
);
INSERT INTO "assignment" VALUES('000000000000000000000000000001f7','gpu','/live.py','/','1111111111111111111111111111111111111111111111111111111111111111','2222222222222222222222222222222222222222222222222222222222222222','2024-03-05 12:00:00.000000',NULL,300,'{"result":"success"}',1);
CREATE TABLE attempt (
	id VARCHAR(32) NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	task_id VARCHAR(250) NOT NULL, 
	map_index INTEGER NOT NULL, 
	try_number INTEGER NOT NULL, 
	live BOOLEAN, 
	host VARCHAR(255) NOT NULL, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	result VARCHAR(32), 
	reason TEXT, 
	CONSTRAINT pk_attempt PRIMARY KEY (id), 
	CONSTRAINT ck_attempt_ended_has_a_result CHECK ((live IS NULL) = (result IS NOT NULL)), 
	CONSTRAINT fk_attempt_task_instance FOREIGN KEY(dag_id, run_id, task_id, map_index) REFERENCES task_instance (dag_id, run_id, task_id, map_index) ON DELETE CASCADE, 
	CONSTRAINT one_live_attempt UNIQUE (dag_id, run_id, task_id, map_index, live)
);
INSERT INTO "attempt" VALUES('00000000000000000000000000000000','d','scheduled__2024-03-03T00:00:00+00:00','list',-1,1,NULL,'old-host','2024-03-05 12:00:00.000000','2024-03-05 12:00:03.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000001','d','scheduled__2024-03-04T00:00:00+00:00','list',-1,1,NULL,'old-host','2024-03-05 12:00:00.000000','2024-03-05 12:00:01.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000002','d','scheduled__2024-03-04T00:00:00+00:00','flaky',-1,1,NULL,'old-host','2024-03-05 12:00:01.000000','2024-03-05 12:00:05.000000','failed',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000003','d','scheduled__2024-03-04T00:00:00+00:00','each',0,1,NULL,'old-host','2024-03-05 12:00:01.000000','2024-03-05 12:00:02.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000004','d','scheduled__2024-03-04T00:00:00+00:00','each',1,1,NULL,'old-host','2024-03-05 12:00:02.000000','2024-03-05 12:00:04.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000005','d','scheduled__2024-03-03T00:00:00+00:00','flaky',-1,1,NULL,'old-host','2024-03-05 12:00:03.000000','2024-03-05 12:00:07.000000','failed',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000006','d','scheduled__2024-03-03T00:00:00+00:00','each',0,1,NULL,'old-host','2024-03-05 12:00:04.000000','2024-03-05 12:00:11.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000007','d','scheduled__2024-03-03T00:00:00+00:00','each',1,1,NULL,'old-host','2024-03-05 12:00:05.000000','2024-03-05 12:00:06.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000008','d','scheduled__2024-03-04T00:00:00+00:00','flaky',-1,2,NULL,'old-host','2024-03-05 12:00:06.000000','2024-03-05 12:00:09.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000009','d','scheduled__2024-03-03T00:00:00+00:00','flaky',-1,2,NULL,'old-host','2024-03-05 12:00:07.000000','2024-03-05 12:00:08.000000','success',NULL);
INSERT INTO "attempt" VALUES('0000000000000000000000000000000a','d','scheduled__2024-03-04T00:00:00+00:00','join',-1,1,NULL,'old-host','2024-03-05 12:00:09.000000','2024-03-05 12:00:10.000000','success',NULL);
INSERT INTO "attempt" VALUES('0000000000000000000000000000000b','consumer','dataset_triggered__2024-03-05T12:00:10+00:00','use',-1,1,NULL,'old-host','2024-03-05 12:00:10.000000','2024-03-05 12:00:12.000000','success',NULL);
INSERT INTO "attempt" VALUES('0000000000000000000000000000000c','d','backfill__2024-02-01T00:00:00+00:00','list',-1,1,NULL,'old-host','2024-03-05 12:00:10.000000','2024-03-05 12:00:13.000000','success',NULL);
INSERT INTO "attempt" VALUES('0000000000000000000000000000000d','d','scheduled__2024-03-03T00:00:00+00:00','join',-1,1,NULL,'old-host','2024-03-05 12:00:11.000000','2024-03-05 12:00:17.000000','success',NULL);
INSERT INTO "attempt" VALUES('0000000000000000000000000000000e','d','backfill__2024-02-01T00:00:00+00:00','flaky',-1,1,NULL,'old-host','2024-03-05 12:00:13.000000','2024-03-05 12:00:14.000000','failed',NULL);
INSERT INTO "attempt" VALUES('0000000000000000000000000000000f','d','backfill__2024-02-01T00:00:00+00:00','each',0,1,NULL,'old-host','2024-03-05 12:00:13.000000','2024-03-05 12:00:15.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000010','d','backfill__2024-02-01T00:00:00+00:00','each',1,1,NULL,'old-host','2024-03-05 12:00:14.000000','2024-03-05 12:00:16.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000011','d','backfill__2024-02-01T00:00:00+00:00','flaky',-1,2,NULL,'old-host','2024-03-05 12:00:15.000000','2024-03-05 12:00:19.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000012','consumer','dataset_triggered__2024-03-05T12:00:17+00:00','use',-1,1,NULL,'old-host','2024-03-05 12:00:17.000000','2024-03-05 12:00:18.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000013','d','backfill__2024-02-01T00:00:00+00:00','join',-1,1,NULL,'old-host','2024-03-05 12:00:19.000000','2024-03-05 12:00:20.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000014','consumer','dataset_triggered__2024-03-05T12:00:20+00:00','use',-1,1,NULL,'old-host','2024-03-05 12:00:20.000000','2024-03-05 12:00:21.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000015','open','scheduled__2024-01-01T00:00:00+00:00','first',-1,1,NULL,'old-host','2024-03-05 12:00:21.000000','2024-03-05 12:00:21.000000','success',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000016','open','scheduled__2024-01-01T00:00:00+00:00','wait',-1,1,NULL,'old-host','2024-03-05 12:00:21.000000','2024-03-05 12:00:21.000000','deferred',NULL);
INSERT INTO "attempt" VALUES('00000000000000000000000000000017','open','scheduled__2024-01-01T00:00:00+00:00','flaky',-1,1,NULL,'old-host','2024-03-05 12:00:21.000000','2024-03-05 12:00:21.000000','failed',NULL);
INSERT INTO "attempt" VALUES('000000000000000000000000000001f4','live','scheduled__2024-01-01T00:00:00+00:00','offered',-1,1,1,'host','2024-03-05 12:00:00.000000',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES('000000000000000000000000000001f5','live','scheduled__2024-01-01T00:00:00+00:00','claimed',-1,1,1,'host','2024-03-05 12:00:00.000000',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES('000000000000000000000000000001f6','live','scheduled__2024-01-01T00:00:00+00:00','ended',-1,1,1,'host','2024-03-05 12:00:00.000000',NULL,NULL,NULL);
INSERT INTO "attempt" VALUES('000000000000000000000000000001f7','live','scheduled__2024-01-01T00:00:00+00:00','remote',-1,1,1,'worker','2024-03-05 12:00:00.000000',NULL,NULL,NULL);
CREATE TABLE audit_entry (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	username VARCHAR(250) NOT NULL, 
	event VARCHAR(250) NOT NULL, 
	target TEXT NOT NULL, 
	dag_id VARCHAR(250), 
	status INTEGER, 
	address VARCHAR(250) NOT NULL, 
	detail TEXT NOT NULL, 
	CONSTRAINT pk_audit_entry PRIMARY KEY (id)
);
INSERT INTO "audit_entry" VALUES(1,'2024-03-05 12:00:00.123456','Ann','pause','d','d',NULL,'','');
CREATE TABLE backfill (
	id INTEGER NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	"order" TEXT NOT NULL, 
	dag_version VARCHAR(32) NOT NULL, 
	dialect VARCHAR(32) NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	cursor DATETIME, 
	total_runs INTEGER NOT NULL, 
	finished_runs INTEGER NOT NULL, 
	failed_runs INTEGER NOT NULL, 
	created_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	CONSTRAINT pk_backfill PRIMARY KEY (id), 
	CONSTRAINT fk_backfill_dag FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT fk_backfill_dag_version FOREIGN KEY(dag_version) REFERENCES dag_version (version)
);
INSERT INTO "backfill" VALUES(1,'d','{"start":"2024-02-01T00:00:00Z","end":"2024-02-01T00:00:00Z"}','18fd3469c009102a1695dd1a04d5dd21','2','success','2024-02-01 00:00:00.000000',0,1,0,'2024-03-05 12:00:00.000000','2024-03-05 12:00:20.000000');
CREATE TABLE broker_namespace (
	name VARCHAR(32) NOT NULL, 
	CONSTRAINT pk_broker_namespace PRIMARY KEY (name)
);
INSERT INTO "broker_namespace" VALUES('9221b3c4199d4e5a');
CREATE TABLE callback (
	id VARCHAR(32) NOT NULL, 
	occasion VARCHAR(32) NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	fileloc VARCHAR(4096) NOT NULL, 
	task_id VARCHAR(250), 
	map_index INTEGER NOT NULL, 
	try_number INTEGER NOT NULL, 
	reason TEXT, 
	late_task_ids TEXT NOT NULL, 
	deadline_index INTEGER, 
	created_at DATETIME NOT NULL, deferral TEXT, 
	CONSTRAINT pk_callback PRIMARY KEY (id), 
	CONSTRAINT fk_callback_dag FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
INSERT INTO "callback" VALUES('c','task_will_retry','open','scheduled__2024-01-01T00:00:00+00:00','/open.py','flaky',-1,1,NULL,'[]',NULL,'2024-03-05 12:00:00.000000',NULL);
CREATE TABLE connection (
	conn_id VARCHAR(250) NOT NULL, 
	sealed_record TEXT NOT NULL, 
	CONSTRAINT pk_connection PRIMARY KEY (conn_id)
);
INSERT INTO "connection" VALUES('shop','gAAAAABrNcxF2w84RYAMOrgpNC7XTwOhhF0j-JPjzpQar-xmoRyt9LWpiCorC8iAtJNYtDjoMxmq9giWMIyQAn8mAjxJIJO5tsuxk5DqBdk3bhEDDsb0LD-jMrvzIxcxLQX0oL3QDXkQSPJ3TgSmhHYaOhtMEwiyJbr4czyLTAPBGqpkmPHcJzyVlpzDZaz7R3kKKQz7ZYtUVPEEu_AcO3bQoGYL1vyYcx1qMzj0c850kP_6xQyoOXVg6kS57FOuZ6UoGDG6GN8GXONI0PlnnLxDmu5UmzMwxQ==');
CREATE TABLE dag (
	dag_id VARCHAR(250) NOT NULL, 
	fileloc VARCHAR(4096) NOT NULL, 
	version VARCHAR(32) NOT NULL, 
	present BOOLEAN NOT NULL, 
	paused BOOLEAN NOT NULL, 
	draining_since DATETIME, 
	file_dialect VARCHAR(32), 
	pinned_dialect VARCHAR(32), 
	cursor TEXT, 
	next_run TEXT, 
	next_run_basis VARCHAR(32), 
	timetable_fault TEXT, 
	fault TEXT, 
	silent_since DATETIME, 
	silence_reported BOOLEAN NOT NULL, 
	revision BIGINT DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_dag PRIMARY KEY (dag_id), 
	CONSTRAINT fk_dag_dag_version FOREIGN KEY(version) REFERENCES dag_version (version)
);
INSERT INTO "dag" VALUES('consumer','/consumer.py','6e9d26293d13f258aed8d0276866473b',1,0,NULL,'2','2',NULL,NULL,'60bb01a88e44cb35eeb372e086410939',NULL,NULL,NULL,0,1);
INSERT INTO "dag" VALUES('d','/d.py','18fd3469c009102a1695dd1a04d5dd21',1,0,NULL,'2','2','{"start":"2024-03-04T00:00:00Z","end":"2024-03-05T00:00:00Z"}','{"logical_date":"2024-03-05T00:00:00Z","interval":{"start":"2024-03-05T00:00:00Z","end":"2024-03-06T00:00:00Z"},"run_after":"2024-03-06T00:00:00Z"}','8fce5b5a4e3e5fa1292921c6785107b5',NULL,NULL,NULL,0,2);
INSERT INTO "dag" VALUES('open','/open.py','087a2c9a3c801cec02bb7cd53f07d07d',1,0,NULL,'2','2','{"start":"2024-01-01T00:00:00Z","end":"2024-01-01T00:00:00Z"}',NULL,'1119a9958d92cdc35f3a473374abf9e1',NULL,NULL,NULL,0,4);
INSERT INTO "dag" VALUES('live','/live.py','4ccda298d8569a63395779140bf894a7',1,0,NULL,'2','2','{"start":"2024-01-01T00:00:00Z","end":"2024-01-01T00:00:00Z"}',NULL,'1119a9958d92cdc35f3a473374abf9e1',NULL,NULL,NULL,0,5);
CREATE TABLE dag_claim (
	dag_id VARCHAR(250) NOT NULL, 
	path VARCHAR(4096) NOT NULL, 
	line INTEGER NOT NULL, 
	version VARCHAR(32) NOT NULL, 
	CONSTRAINT pk_dag_claim PRIMARY KEY (dag_id, path), 
	CONSTRAINT fk_dag_claim_dag_file FOREIGN KEY(path) REFERENCES dag_file (path) ON DELETE CASCADE, 
	CONSTRAINT fk_dag_claim_dag_version FOREIGN KEY(version) REFERENCES dag_version (version)
);
INSERT INTO "dag_claim" VALUES('d','/d.py',1,'18fd3469c009102a1695dd1a04d5dd21');
INSERT INTO "dag_claim" VALUES('consumer','/consumer.py',1,'6e9d26293d13f258aed8d0276866473b');
INSERT INTO "dag_claim" VALUES('open','/open.py',1,'087a2c9a3c801cec02bb7cd53f07d07d');
INSERT INTO "dag_claim" VALUES('live','/live.py',1,'4ccda298d8569a63395779140bf894a7');
CREATE TABLE dag_file (
	path VARCHAR(4096) NOT NULL, 
	sources TEXT NOT NULL, 
	surroundings VARCHAR(32) NOT NULL, 
	error TEXT, 
	timed_out BOOLEAN NOT NULL, 
	reads_outside_data BOOLEAN NOT NULL, 
	libraries TEXT NOT NULL, 
	parsed_at DATETIME NOT NULL, 
	CONSTRAINT pk_dag_file PRIMARY KEY (path)
);
INSERT INTO "dag_file" VALUES('/d.py','{}','',NULL,0,0,'[]','2024-03-05 12:00:00.000000');
INSERT INTO "dag_file" VALUES('/consumer.py','{}','',NULL,0,0,'[]','2024-03-05 12:00:00.000000');
INSERT INTO "dag_file" VALUES('/open.py','{}','',NULL,0,0,'[]','2024-03-05 12:00:21.000000');
INSERT INTO "dag_file" VALUES('/live.py','{}','',NULL,0,0,'[]','2024-03-05 12:00:00.000000');
CREATE TABLE dag_version (
	version VARCHAR(32) NOT NULL, 
	spec TEXT NOT NULL, 
	CONSTRAINT pk_dag_version PRIMARY KEY (version)
);
INSERT INTO "dag_version" VALUES('18fd3469c009102a1695dd1a04d5dd21','{"dag_id":"d","timing":{"schedule":{"type":"cron","expression":"0 0 * * *"},"start_date":"2024-03-03T00:00:00Z"},"tasks":[{"task_id":"list","operator":"Operator","retry":{"delay_seconds":0}},{"task_id":"flaky","operator":"Operator","upstream":["list"],"retry":{"retries":1,"delay_seconds":0}},{"task_id":"each","operator":"Operator","upstream":["list"],"retry":{"delay_seconds":0},"expansion":{"length":{"type":"output","task_id":"list"}}},{"task_id":"join","operator":"Operator","upstream":["flaky","each"],"retry":{"delay_seconds":0}}],"file_dialect":"2","max_active_runs":2,"paused_at_creation":false,"has_success_callback":true}');
INSERT INTO "dag_version" VALUES('6e9d26293d13f258aed8d0276866473b','{"dag_id":"consumer","timing":{"schedule":{"type":"none"}},"tasks":[{"task_id":"use","operator":"Operator","retry":{"delay_seconds":0}}],"file_dialect":"2","paused_at_creation":false,"asset_condition":{"type":"asset","uri":"joined"}}');
INSERT INTO "dag_version" VALUES('087a2c9a3c801cec02bb7cd53f07d07d','{"dag_id":"open","timing":{"schedule":{"type":"once"},"start_date":"2024-01-01T00:00:00Z"},"tasks":[{"task_id":"first","operator":"Operator","retry":{"delay_seconds":0}},{"task_id":"wait","operator":"Operator","upstream":["first"],"retry":{"delay_seconds":0}},{"task_id":"flaky","operator":"Operator","upstream":["first"],"retry":{"retries":1,"delay_seconds":300}},{"task_id":"last","operator":"Operator","upstream":["wait","flaky"],"retry":{"delay_seconds":0}}],"file_dialect":"2","paused_at_creation":false}');
INSERT INTO "dag_version" VALUES('4ccda298d8569a63395779140bf894a7','{"dag_id":"live","timing":{"schedule":{"type":"once"},"start_date":"2024-01-01T00:00:00Z"},"tasks":[{"task_id":"offered","operator":"Operator","retry":{"delay_seconds":0}},{"task_id":"claimed","operator":"Operator","retry":{"delay_seconds":0}},{"task_id":"ended","operator":"Operator","retry":{"delay_seconds":0}},{"task_id":"remote","operator":"Operator","retry":{"delay_seconds":0}}],"file_dialect":"2","paused_at_creation":false}');
CREATE TABLE head (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	term BIGINT NOT NULL, 
	holder VARCHAR(32), 
	host VARCHAR(255), 
	is_scheduler BOOLEAN NOT NULL, 
	expires_at DATETIME, 
	CONSTRAINT pk_head PRIMARY KEY (id), 
	CONSTRAINT ck_head_one_row CHECK (id = 1)
);
INSERT INTO "head" VALUES(1,5,0,NULL,NULL,0,NULL);
CREATE TABLE import_mark (
	kind VARCHAR(32) NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	name VARCHAR(256) NOT NULL, 
	source TEXT NOT NULL, 
	written TEXT NOT NULL, 
	has_logs BOOLEAN NOT NULL, 
	leftovers TEXT NOT NULL, 
	CONSTRAINT pk_import_mark PRIMARY KEY (kind, dag_id, name)
);
INSERT INTO "import_mark" VALUES('pool','','p','1','2',0,'[["XCom","pickled",1]]');
CREATE TABLE imported_dag (
	dag_id VARCHAR(250) NOT NULL, 
	seen_active_at DATETIME, 
	last_event_id BIGINT, 
	switched_at DATETIME, 
	CONSTRAINT pk_imported_dag PRIMARY KEY (dag_id)
);
INSERT INTO "imported_dag" VALUES('d','2024-03-05 12:00:00.000000',7,'2024-03-05 12:00:00.000000');
CREATE TABLE partition_use (
	event_id VARCHAR(32) NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	partition_key VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	CONSTRAINT pk_partition_use PRIMARY KEY (event_id, dag_id, partition_key), 
	CONSTRAINT fk_partition_use_dag FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT fk_partition_use_asset_event FOREIGN KEY(event_id) REFERENCES asset_event (id) ON DELETE CASCADE
);
INSERT INTO "partition_use" VALUES('53fc369e57f38e3ac5cf3bcf385499cb','consumer','2024-03','dataset_triggered__2024-03-05T12:00:10+00:00');
CREATE TABLE passed_tick (
	id INTEGER NOT NULL, 
	dag_id VARCHAR(250) NOT NULL, 
	logical_date DATETIME NOT NULL, 
	interval_start DATETIME NOT NULL, 
	interval_end DATETIME NOT NULL, 
	taken_by VARCHAR(250) NOT NULL, 
	CONSTRAINT pk_passed_tick PRIMARY KEY (id), 
	CONSTRAINT fk_passed_tick_dag FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE
);
INSERT INTO "passed_tick" VALUES(1,'d','2024-03-04 00:00:00.000000','2024-03-04 00:00:00.000000','2024-03-05 00:00:00.000000','scheduled__2024-03-04T00:00:00+00:00');
CREATE TABLE pool (
	name VARCHAR(256) NOT NULL, 
	slots INTEGER NOT NULL, 
	description TEXT NOT NULL, 
	include_deferred BOOLEAN NOT NULL, 
	CONSTRAINT pk_pool PRIMARY KEY (name)
);
INSERT INTO "pool" VALUES('작업',2,'Two at once',0);
CREATE TABLE queue_sighting (
	queue VARCHAR(250) NOT NULL, 
	host VARCHAR(255) NOT NULL, 
	heard_at DATETIME NOT NULL, 
	CONSTRAINT pk_queue_sighting PRIMARY KEY (queue)
);
INSERT INTO "queue_sighting" VALUES('gpu','worker','2024-03-05 12:00:00.000000');
CREATE TABLE role (
	name VARCHAR(250) NOT NULL, 
	permissions TEXT NOT NULL, 
	CONSTRAINT pk_role PRIMARY KEY (name)
);
INSERT INTO "role" VALUES('sales','[["can_read","DAG:d"]]');
CREATE TABLE run (
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	run_type VARCHAR(32) NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	logical_date DATETIME, 
	interval_start DATETIME, 
	interval_end DATETIME, 
	run_after DATETIME NOT NULL, 
	conf TEXT NOT NULL, 
	dialect VARCHAR(32) NOT NULL, 
	dag_version VARCHAR(32) NOT NULL, 
	queued_at DATETIME NOT NULL, 
	started_at DATETIME, 
	ended_at DATETIME, 
	backfill_id INTEGER, 
	request_id VARCHAR(32), 
	is_awaited BOOLEAN NOT NULL, 
	partition_key VARCHAR(250), 
	partition_date DATETIME, 
	is_test BOOLEAN NOT NULL, 
	missed TEXT NOT NULL, conf_secrets TEXT, 
	CONSTRAINT pk_run PRIMARY KEY (dag_id, run_id), 
	CONSTRAINT ck_run_finished_has_an_end CHECK ((state IN ('success', 'failed')) = (ended_at IS NOT NULL)), 
	CONSTRAINT fk_run_dag FOREIGN KEY(dag_id) REFERENCES dag (dag_id) ON DELETE CASCADE, 
	CONSTRAINT fk_run_dag_version FOREIGN KEY(dag_version) REFERENCES dag_version (version), 
	CONSTRAINT one_run_per_logical_date UNIQUE (dag_id, logical_date)
);
INSERT INTO "run" VALUES('d','scheduled__2024-03-03T00:00:00+00:00','scheduled','success','2024-03-03 00:00:00.000000','2024-03-03 00:00:00.000000','2024-03-04 00:00:00.000000','2024-03-04 00:00:00.000000','{}','2','18fd3469c009102a1695dd1a04d5dd21','2024-03-05 12:00:00.000000','2024-03-05 12:00:00.000000','2024-03-05 12:00:17.000000',NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('d','scheduled__2024-03-04T00:00:00+00:00','scheduled','success','2024-03-04 00:00:00.000000','2024-03-04 00:00:00.000000','2024-03-05 00:00:00.000000','2024-03-05 00:00:00.000000','{}','2','18fd3469c009102a1695dd1a04d5dd21','2024-03-05 12:00:00.000000','2024-03-05 12:00:00.000000','2024-03-05 12:00:10.000000',NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('d','backfill__2024-02-01T00:00:00+00:00','backfill','success','2024-02-01 00:00:00.000000','2024-02-01 00:00:00.000000','2024-02-02 00:00:00.000000','2024-02-02 00:00:00.000000','{}','2','18fd3469c009102a1695dd1a04d5dd21','2024-03-05 12:00:10.000000','2024-03-05 12:00:10.000000','2024-03-05 12:00:20.000000',NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('consumer','dataset_triggered__2024-03-05T12:00:10+00:00','dataset_triggered','success','2024-03-05 12:00:10.000000','2024-03-04 00:00:00.000000','2024-03-05 00:00:00.000000','2024-03-05 12:00:10.000000','{}','2','6e9d26293d13f258aed8d0276866473b','2024-03-05 12:00:10.000000','2024-03-05 12:00:10.000000','2024-03-05 12:00:12.000000',NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('consumer','dataset_triggered__2024-03-05T12:00:17+00:00','dataset_triggered','success','2024-03-05 12:00:17.000000','2024-03-03 00:00:00.000000','2024-03-04 00:00:00.000000','2024-03-05 12:00:17.000000','{}','2','6e9d26293d13f258aed8d0276866473b','2024-03-05 12:00:17.000000','2024-03-05 12:00:17.000000','2024-03-05 12:00:18.000000',NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('consumer','dataset_triggered__2024-03-05T12:00:20+00:00','dataset_triggered','success','2024-03-05 12:00:20.000000','2024-02-01 00:00:00.000000','2024-02-02 00:00:00.000000','2024-03-05 12:00:20.000000','{}','2','6e9d26293d13f258aed8d0276866473b','2024-03-05 12:00:20.000000','2024-03-05 12:00:20.000000','2024-03-05 12:00:21.000000',NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','scheduled','running','2024-01-01 00:00:00.000000','2024-01-01 00:00:00.000000','2024-01-01 00:00:00.000000','2024-01-01 00:00:00.000000','{}','2','087a2c9a3c801cec02bb7cd53f07d07d','2024-03-05 12:00:21.000000','2024-03-05 12:00:21.000000',NULL,NULL,NULL,0,NULL,NULL,0,'[]',NULL);
INSERT INTO "run" VALUES('live','scheduled__2024-01-01T00:00:00+00:00','scheduled','running','2024-01-01 00:00:00.000000','2024-01-01 00:00:00.000000','2024-01-01 00:00:00.000000','2024-01-01 00:00:00.000000','{}','2','4ccda298d8569a63395779140bf894a7','2024-03-05 12:00:00.000000','2024-03-05 12:00:00.000000',NULL,NULL,NULL,0,NULL,NULL,0,'[]',NULL);
CREATE TABLE task_instance (
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	task_id VARCHAR(250) NOT NULL, 
	map_index INTEGER NOT NULL, 
	state VARCHAR(32), 
	try_number INTEGER NOT NULL, 
	max_tries INTEGER NOT NULL, 
	attempt_id VARCHAR(32), 
	pool VARCHAR(256) NOT NULL, 
	pool_slots INTEGER NOT NULL, 
	not_before DATETIME, 
	started_at DATETIME, 
	ended_at DATETIME, 
	reason TEXT, 
	label TEXT, 
	output_length INTEGER, 
	skips TEXT NOT NULL, 
	deferral TEXT, 
	reschedules INTEGER NOT NULL, 
	first_poked_at DATETIME, 
	CONSTRAINT pk_task_instance PRIMARY KEY (dag_id, run_id, task_id, map_index), 
	CONSTRAINT ck_task_instance_running_has_an_attempt CHECK (state <> 'running' OR attempt_id IS NOT NULL), 
	CONSTRAINT fk_task_instance_run FOREIGN KEY(dag_id, run_id) REFERENCES run (dag_id, run_id) ON DELETE CASCADE
);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-03T00:00:00+00:00','list',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:00.000000','2024-03-05 12:00:03.000000',NULL,NULL,2,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-03T00:00:00+00:00','flaky',-1,'success',2,1,NULL,'default_pool',1,NULL,'2024-03-05 12:00:07.000000','2024-03-05 12:00:08.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-03T00:00:00+00:00','join',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:11.000000','2024-03-05 12:00:17.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-04T00:00:00+00:00','list',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:00.000000','2024-03-05 12:00:01.000000',NULL,NULL,2,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-04T00:00:00+00:00','flaky',-1,'success',2,1,NULL,'default_pool',1,NULL,'2024-03-05 12:00:06.000000','2024-03-05 12:00:09.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-04T00:00:00+00:00','join',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:09.000000','2024-03-05 12:00:10.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-04T00:00:00+00:00','each',0,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:01.000000','2024-03-05 12:00:02.000000',NULL,NULL,0,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-04T00:00:00+00:00','each',1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:02.000000','2024-03-05 12:00:04.000000',NULL,NULL,0,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-03T00:00:00+00:00','each',0,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:04.000000','2024-03-05 12:00:11.000000',NULL,NULL,0,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','scheduled__2024-03-03T00:00:00+00:00','each',1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:05.000000','2024-03-05 12:00:06.000000',NULL,NULL,0,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','backfill__2024-02-01T00:00:00+00:00','list',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:10.000000','2024-03-05 12:00:13.000000',NULL,NULL,2,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','backfill__2024-02-01T00:00:00+00:00','flaky',-1,'success',2,1,NULL,'default_pool',1,NULL,'2024-03-05 12:00:15.000000','2024-03-05 12:00:19.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','backfill__2024-02-01T00:00:00+00:00','join',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:19.000000','2024-03-05 12:00:20.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('consumer','dataset_triggered__2024-03-05T12:00:10+00:00','use',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:10.000000','2024-03-05 12:00:12.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','backfill__2024-02-01T00:00:00+00:00','each',0,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:13.000000','2024-03-05 12:00:15.000000',NULL,NULL,0,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('d','backfill__2024-02-01T00:00:00+00:00','each',1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:14.000000','2024-03-05 12:00:16.000000',NULL,NULL,0,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('consumer','dataset_triggered__2024-03-05T12:00:17+00:00','use',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:17.000000','2024-03-05 12:00:18.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('consumer','dataset_triggered__2024-03-05T12:00:20+00:00','use',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:20.000000','2024-03-05 12:00:21.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','first',-1,'success',1,0,NULL,'default_pool',1,NULL,'2024-03-05 12:00:21.000000','2024-03-05 12:00:21.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','wait',-1,'deferred',1,0,NULL,'default_pool',1,'2024-03-06 00:00:00.000000','2024-03-05 12:00:21.000000',NULL,NULL,NULL,NULL,'[]','{"id":"x","trigger_class":"Trigger","method":"resume","fires_at":"2024-03-06T00:00:00Z","on_time":{"kind":"event"}}',0,NULL);
INSERT INTO "task_instance" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','flaky',-1,'up_for_retry',1,1,NULL,'default_pool',1,'2024-03-05 12:05:21.000000','2024-03-05 12:00:21.000000','2024-03-05 12:00:21.000000',NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','last',-1,NULL,0,0,NULL,'default_pool',1,NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('live','scheduled__2024-01-01T00:00:00+00:00','offered',-1,'running',1,0,'000000000000000000000000000001f4','default_pool',1,NULL,'2024-03-05 12:00:00.000000',NULL,NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('live','scheduled__2024-01-01T00:00:00+00:00','claimed',-1,'running',1,0,'000000000000000000000000000001f5','default_pool',1,NULL,'2024-03-05 12:00:00.000000',NULL,NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('live','scheduled__2024-01-01T00:00:00+00:00','ended',-1,'running',1,0,'000000000000000000000000000001f6','default_pool',1,NULL,'2024-03-05 12:00:00.000000',NULL,NULL,NULL,NULL,'[]',NULL,0,NULL);
INSERT INTO "task_instance" VALUES('live','scheduled__2024-01-01T00:00:00+00:00','remote',-1,'running',1,0,'000000000000000000000000000001f7','default_pool',1,NULL,'2024-03-05 12:00:00.000000',NULL,NULL,NULL,NULL,'[]',NULL,0,NULL);
CREATE TABLE task_state_store (
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	task_id VARCHAR(250) NOT NULL, 
	map_index INTEGER NOT NULL, 
	"key" VARCHAR(512) NOT NULL, 
	json TEXT NOT NULL, 
	expires_at DATETIME, 
	CONSTRAINT pk_task_state_store PRIMARY KEY (dag_id, run_id, task_id, map_index, "key"), 
	CONSTRAINT fk_task_state_store_task_instance FOREIGN KEY(dag_id, run_id, task_id, map_index) REFERENCES task_instance (dag_id, run_id, task_id, map_index) ON DELETE CASCADE
);
INSERT INTO "task_state_store" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','wait',-1,'cursor','7',NULL);
CREATE TABLE tradewind_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT tradewind_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "tradewind_version" VALUES('0006');
CREATE TABLE variable (
	"key" VARCHAR(250) NOT NULL, 
	sealed_value TEXT NOT NULL, 
	description TEXT, 
	CONSTRAINT pk_variable PRIMARY KEY ("key")
);
INSERT INTO "variable" VALUES('greeting','gAAAAABrNcxFaJvr7D1K4HVaYVwh6NEIZQ6FjTG8XL0Li5SI7AOY4xzaxpKtvBbuV1__u0Y7qGpgCgrGyQ_R7f7qMiLItPytBQ==','Said daily');
CREATE TABLE web_session (
	digest VARCHAR(64) NOT NULL, 
	account_id INTEGER NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_web_session PRIMARY KEY (digest), 
	CONSTRAINT fk_web_session_account FOREIGN KEY(account_id) REFERENCES account (id) ON DELETE CASCADE
);
INSERT INTO "web_session" VALUES('digest',1,'2024-04-01 00:00:00.000000');
CREATE TABLE xcom (
	dag_id VARCHAR(250) NOT NULL, 
	run_id VARCHAR(250) NOT NULL, 
	task_id VARCHAR(250) NOT NULL, 
	map_index INTEGER NOT NULL, 
	"key" VARCHAR(512) NOT NULL, 
	json TEXT NOT NULL, 
	written_at DATETIME NOT NULL, 
	CONSTRAINT pk_xcom PRIMARY KEY (dag_id, run_id, task_id, map_index, "key"), 
	CONSTRAINT fk_xcom_task_instance FOREIGN KEY(dag_id, run_id, task_id, map_index) REFERENCES task_instance (dag_id, run_id, task_id, map_index) ON DELETE CASCADE
);
INSERT INTO "xcom" VALUES('open','scheduled__2024-01-01T00:00:00+00:00','first',-1,'return_value','{"name": "é🙂"}','2024-03-05 12:00:21.000000');
CREATE UNIQUE INDEX account_by_login ON account (login);
CREATE INDEX asset_event_by_source ON asset_event (source_dag_id, source_run_id);
CREATE INDEX asset_event_by_time ON asset_event (timestamp);
CREATE INDEX audit_entry_by_dag ON audit_entry (dag_id, id);
CREATE INDEX audit_entry_by_user ON audit_entry (username, id);
CREATE INDEX asset_event_name_by_event ON asset_event_name (event_id);
CREATE INDEX dag_by_dialect ON dag (present, file_dialect);
CREATE INDEX dag_by_revision ON dag (revision);
CREATE INDEX dag_by_version ON dag (version);
CREATE INDEX dag_claim_by_path ON dag_claim (path);
CREATE INDEX dag_claim_by_version ON dag_claim (version);
CREATE INDEX web_session_by_account ON web_session (account_id);
CREATE INDEX web_session_by_expiry ON web_session (expires_at);
CREATE INDEX asset_delivery_by_run ON asset_delivery (run_id, dag_id);
CREATE INDEX backfill_by_state ON backfill (state, dag_id);
CREATE INDEX backfill_by_version ON backfill (dag_version);
CREATE INDEX partition_use_by_run ON partition_use (dag_id, run_id);
CREATE INDEX passed_tick_by_date ON passed_tick (dag_id, logical_date);
CREATE INDEX run_by_state ON run (state, dag_id, logical_date);
CREATE INDEX run_by_time ON run (dag_id, run_after, run_id);
CREATE INDEX run_by_version ON run (dag_version);
CREATE INDEX attempt_by_liveness ON attempt (live);
CREATE INDEX assignment_by_news ON assignment (is_news);
CREATE INDEX task_instance_by_state ON task_instance (state, dag_id) WHERE state <> 'success';
COMMIT;
