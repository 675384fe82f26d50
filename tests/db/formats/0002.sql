BEGIN TRANSACTION;
CREATE TABLE address_runs (
	scope_id VARCHAR(36) NOT NULL, 
	high VARCHAR(33) NOT NULL, 
	low VARCHAR(33) NOT NULL, 
	CONSTRAINT pk_address_runs PRIMARY KEY (scope_id, high)
);
INSERT INTO "address_runs" VALUES('bf06e768-c0c2-4928-a179-f2d3754f02e0','0000000000000000000000000c633640a','0000000000000000000000000c633640a');
INSERT INTO "address_runs" VALUES('90598413-979c-4ad7-b193-1e020b0ad504','00000000000000000000000000a14007f','00000000000000000000000000a140000');
INSERT INTO "address_runs" VALUES('1af76cda-1c15-4595-a5db-9d420fdef368','00000000000000000000000000a140002','00000000000000000000000000a140001');
INSERT INTO "address_runs" VALUES('65cedc31-4b01-4920-8a45-fefb4d94a634','00000000000000000000000000a140042','00000000000000000000000000a140041');
INSERT INTO "address_runs" VALUES('bf06e768-c0c2-4928-a179-f2d3754f02e0','0000000000000000000000000c6336480','0000000000000000000000000c6336480');
INSERT INTO "address_runs" VALUES('7c352796-12bc-4b3c-bdc8-5803622c56c1','000000000000000000000000064600002','000000000000000000000000064600002');
INSERT INTO "address_runs" VALUES('5275257d-ad54-47d1-b5c0-f5ae6508360f','00000000000000000000000000a0002ff','00000000000000000000000000a000000');
INSERT INTO "address_runs" VALUES('524be915-0ee3-4d15-b007-05be9353c3ba','00000000000000000000000000a000002','00000000000000000000000000a000001');
INSERT INTO "address_runs" VALUES('81083fbe-7ebf-47ba-9ece-a71302c980e2','00000000000000000000000000a000102','00000000000000000000000000a000101');
INSERT INTO "address_runs" VALUES('70ff1520-3a34-4f84-b561-91b51e5b3a95','00000000000000000000000000a000203','00000000000000000000000000a000201');
CREATE TABLE agents (
	host VARCHAR(255) NOT NULL, 
	position BIGINT NOT NULL, 
	errors TEXT NOT NULL, asked BIGINT DEFAULT '0' NOT NULL, check_asked BIGINT DEFAULT '0' NOT NULL, answered BIGINT DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_agents PRIMARY KEY (host)
);
INSERT INTO "agents" VALUES('host',34,'{}',1,1,0);
CREATE TABLE application_policy_groups (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_application_policy_groups PRIMARY KEY (id)
);
INSERT INTO "application_policy_groups" VALUES('f8b962c8-8ce0-445f-81b1-6357e7968d08','tools 😀','','lab',0,1,0,NULL,33,33,NULL,'[]','2026-12-25T08:11:57Z','2026-12-25T08:11:57Z',NULL);
CREATE TABLE attachments (
	target_id VARCHAR(36) NOT NULL, 
	namespace VARCHAR(1024) NOT NULL, 
	interface VARCHAR(15) NOT NULL, 
	dhcp BOOLEAN NOT NULL, 
	needs_process BOOLEAN NOT NULL, 
	CONSTRAINT pk_attachments PRIMARY KEY (target_id), 
	CONSTRAINT fk_attachments_target_id FOREIGN KEY(target_id) REFERENCES policy_targets (id) ON DELETE CASCADE
);
INSERT INTO "attachments" VALUES('cc07811a-e5b0-4eae-8d78-9e9927bc6a42','/run/docker/netns/e1','eth0',0,1);
CREATE TABLE changes (
	id BIGINT NOT NULL, 
	revision BIGINT NOT NULL, 
	kind VARCHAR(64) NOT NULL, 
	operation VARCHAR(8) NOT NULL, 
	resource_id VARCHAR(36) NOT NULL, 
	snapshot TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	user_name VARCHAR(255) NOT NULL, 
	request_id VARCHAR(255) NOT NULL, caller TEXT, 
	CONSTRAINT pk_changes PRIMARY KEY (id)
);
INSERT INTO "changes" VALUES(1,1,'network','create','cdd5d21f-c487-46f0-8be7-6f709bc29448','[{"id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","name":"es_uplink","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"shared":false,"mtu":1500,"router:external":true,"subnets":[]},null,["name","router:external","shared"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(2,1,'subnet','create','bf06e768-c0c2-4928-a179-f2d3754f02e0','[{"id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","name":"es_uplink","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","cidr":"198.51.100.0/24","ip_version":4,"gateway_ip":"198.51.100.1","allocation_pools":[{"start":"198.51.100.2","end":"198.51.100.254"}],"enable_dhcp":false,"dns_nameservers":[],"host_routes":[]},null,["cidr","enable_dhcp","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(3,1,'external_segment','create','340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','[{"id":"340f6169-c1ee-4aa4-9cbc-dd83b70fbe84","name":"uplink","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"cidr":"198.51.100.0/24","ip_version":4,"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","external_routes":[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}],"port_address_translation":true,"l3_policies":[],"external_policies":[],"nat_pools":[]},null,["cidr","external_routes","name","port_address_translation"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(4,1,'nat_pool','create','0efe28e4-ec0f-4323-9a19-df9837fb167f','[{"id":"0efe28e4-ec0f-4323-9a19-df9837fb167f","name":"public","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"external_segment_id":"340f6169-c1ee-4aa4-9cbc-dd83b70fbe84","ip_pool":"198.51.100.128/28","ip_version":4,"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0"},null,["external_segment_id","ip_pool","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(5,1,'router','create','90b15c49-8693-4eec-9c88-638aa986fe01','[{"id":"90b15c49-8693-4eec-9c88-638aa986fe01","name":"l3p_lab","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"routes":[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}],"external_gateways":[{"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","enable_snat":true,"external_fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}]}],"external_gateway_info":{"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","enable_snat":true,"external_fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}]}},null,["external_gateways","name","routes"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(6,1,'port','create','a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3','[{"id":"a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3","name":"gw_lab","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","mac_address":"fa:16:3e:3a:6d:11","fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}],"admin_state_up":true,"device_id":"90b15c49-8693-4eec-9c88-638aa986fe01","device_owner":"network:router_gateway","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(7,1,'l3_policy','create','90598413-979c-4ad7-b193-1e020b0ad504','[{"id":"90598413-979c-4ad7-b193-1e020b0ad504","name":"lab","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"ip_version":4,"ip_pool":"10.20.0.0/16","subnet_prefix_length":26,"external_segments":{"340f6169-c1ee-4aa4-9cbc-dd83b70fbe84":["198.51.100.10"]},"routers":["90b15c49-8693-4eec-9c88-638aa986fe01"],"l2_policies":[]},null,["external_segments","ip_pool","name","subnet_prefix_length"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(8,1,'network','create','49316b3c-b097-4c46-9fa0-a70a539e11ff','[{"id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","name":"l2p_rack","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"shared":false,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(9,1,'l2_policy','create','0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8','[{"id":"0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8","name":"rack","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"l3_policy_id":"90598413-979c-4ad7-b193-1e020b0ad504","inject_default_route":true,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","policy_target_groups":[]},null,["l3_policy_id","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(10,1,'policy_classifier','create','bdc3f618-0243-40ab-a5c3-42e16fb786b0','[{"id":"bdc3f618-0243-40ab-a5c3-42e16fb786b0","name":"ping","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"protocol":"icmp","port_range":null,"direction":"bi","policy_rules":[]},null,["direction","name","protocol"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(11,1,'policy_classifier','create','3f1761f0-1428-43a9-9191-4641b4974697','[{"id":"3f1761f0-1428-43a9-9191-4641b4974697","name":"ssh","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"protocol":"tcp","port_range":"22","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(12,1,'policy_classifier','create','2b44bcbf-eb1d-4811-9a51-df6bccac8c5f','[{"id":"2b44bcbf-eb1d-4811-9a51-df6bccac8c5f","name":"telnet","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"protocol":"tcp","port_range":"23","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(13,1,'policy_action','create','6f670a24-9a57-4c08-9663-be91452bb703','[{"id":"6f670a24-9a57-4c08-9663-be91452bb703","name":"permit","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"action_type":"allow","policy_rules":[]},null,["action_type","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(14,1,'policy_rule','create','524ea354-c7e4-4949-be38-956816750356','[{"id":"524ea354-c7e4-4949-be38-956816750356","name":"ping","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_classifier_id":"bdc3f618-0243-40ab-a5c3-42e16fb786b0","policy_actions":["6f670a24-9a57-4c08-9663-be91452bb703"],"enabled":true,"policy_rule_sets":[]},null,["name","policy_actions","policy_classifier_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(15,1,'policy_rule','create','996cfcd7-153a-4b2e-a228-be694caa4a62','[{"id":"996cfcd7-153a-4b2e-a228-be694caa4a62","name":"ssh","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_classifier_id":"3f1761f0-1428-43a9-9191-4641b4974697","policy_actions":["6f670a24-9a57-4c08-9663-be91452bb703"],"enabled":true,"policy_rule_sets":[]},null,["name","policy_actions","policy_classifier_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(16,1,'policy_rule','create','271a8083-b66a-4930-ba60-77d0a042cdb6','[{"id":"271a8083-b66a-4930-ba60-77d0a042cdb6","name":"telnet","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_classifier_id":"2b44bcbf-eb1d-4811-9a51-df6bccac8c5f","policy_actions":["6f670a24-9a57-4c08-9663-be91452bb703"],"enabled":true,"policy_rule_sets":[]},null,["name","policy_actions","policy_classifier_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(17,1,'policy_rule_set','create','5d06ea7e-856a-4e61-ad39-391d104bb6d6','[{"id":"5d06ea7e-856a-4e61-ad39-391d104bb6d6","name":"admin","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_rules":["524ea354-c7e4-4949-be38-956816750356","996cfcd7-153a-4b2e-a228-be694caa4a62","271a8083-b66a-4930-ba60-77d0a042cdb6"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(18,1,'policy_rule_set','create','c1282171-13b7-4b42-89f7-0369414c120f','[{"id":"c1282171-13b7-4b42-89f7-0369414c120f","name":"login","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_rules":["996cfcd7-153a-4b2e-a228-be694caa4a62"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(19,1,'policy_rule_set','create','1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a','[{"id":"1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a","name":"approved","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_rules":["524ea354-c7e4-4949-be38-956816750356","996cfcd7-153a-4b2e-a228-be694caa4a62"],"child_policy_rule_sets":["5d06ea7e-856a-4e61-ad39-391d104bb6d6"],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["child_policy_rule_sets","name","policy_rules"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(20,1,'network_service_policy','create','c6a98b66-5324-43c2-8a1f-6aa022292720','[{"id":"c6a98b66-5324-43c2-8a1f-6aa022292720","name":"reachable","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"network_service_params":[{"type":"ip_pool","name":"public","value":"nat_pool"}],"policy_target_groups":[]},null,["name","network_service_params"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(21,1,'subnet','create','1af76cda-1c15-4595-a5db-9d420fdef368','[{"id":"1af76cda-1c15-4595-a5db-9d420fdef368","name":"ptg_bastion","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","cidr":"10.20.0.0/26","ip_version":4,"gateway_ip":"10.20.0.1","allocation_pools":[{"start":"10.20.0.2","end":"10.20.0.62"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(22,1,'port','create','d609ece2-c0b5-412a-b6b2-028415540ff9','[{"id":"d609ece2-c0b5-412a-b6b2-028415540ff9","name":"if_bastion","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:f9:d9:83","fixed_ips":[{"subnet_id":"1af76cda-1c15-4595-a5db-9d420fdef368","ip_address":"10.20.0.1"}],"admin_state_up":true,"device_id":"90b15c49-8693-4eec-9c88-638aa986fe01","device_owner":"network:router_interface","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(23,1,'policy_target_group','create','0b8e5e97-346d-4e28-a4a8-b9409544fe07','[{"id":"0b8e5e97-346d-4e28-a4a8-b9409544fe07","name":"bastion","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"l2_policy_id":"0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8","provided_policy_rule_sets":["c1282171-13b7-4b42-89f7-0369414c120f"],"consumed_policy_rule_sets":["5d06ea7e-856a-4e61-ad39-391d104bb6d6"],"network_service_policy_id":"c6a98b66-5324-43c2-8a1f-6aa022292720","application_policy_group_id":null,"subnets":["1af76cda-1c15-4595-a5db-9d420fdef368"],"policy_targets":[]},null,["consumed_policy_rule_sets","l2_policy_id","name","network_service_policy_id","provided_policy_rule_sets"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(24,1,'subnet','create','65cedc31-4b01-4920-8a45-fefb4d94a634','[{"id":"65cedc31-4b01-4920-8a45-fefb4d94a634","name":"ptg_workers","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","cidr":"10.20.0.64/26","ip_version":4,"gateway_ip":"10.20.0.65","allocation_pools":[{"start":"10.20.0.66","end":"10.20.0.126"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(25,1,'port','create','f71f3605-4588-4c6d-9b53-fbaf55f082a8','[{"id":"f71f3605-4588-4c6d-9b53-fbaf55f082a8","name":"if_workers","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:67:dd:93","fixed_ips":[{"subnet_id":"65cedc31-4b01-4920-8a45-fefb4d94a634","ip_address":"10.20.0.65"}],"admin_state_up":true,"device_id":"90b15c49-8693-4eec-9c88-638aa986fe01","device_owner":"network:router_interface","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(26,1,'policy_target_group','create','6deb26a5-6e56-4797-a22a-28c8d8c72a73','[{"id":"6deb26a5-6e56-4797-a22a-28c8d8c72a73","name":"workers","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"l2_policy_id":"0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8","provided_policy_rule_sets":["5d06ea7e-856a-4e61-ad39-391d104bb6d6"],"consumed_policy_rule_sets":[],"network_service_policy_id":null,"application_policy_group_id":null,"subnets":["65cedc31-4b01-4920-8a45-fefb4d94a634"],"policy_targets":[]},null,["l2_policy_id","name","provided_policy_rule_sets"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(27,1,'port','create','985913c3-0077-4d68-8134-9c94685f4828','[{"id":"985913c3-0077-4d68-8134-9c94685f4828","name":"pt_bastion-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:04:27:96","fixed_ips":[{"subnet_id":"1af76cda-1c15-4595-a5db-9d420fdef368","ip_address":"10.20.0.2"}],"admin_state_up":true,"device_id":"1bcf38c2-cb65-487b-a117-b5beabfe6b77","device_owner":"gbp:policy_target","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(28,1,'floatingip','create','be52ba6d-ec25-4a9b-ab00-c058e49743d6','[{"id":"be52ba6d-ec25-4a9b-ab00-c058e49743d6","name":"pt_bastion-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"floating_network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","floating_ip_address":"198.51.100.128","port_id":"985913c3-0077-4d68-8134-9c94685f4828","fixed_ip_address":"10.20.0.2","router_id":"90b15c49-8693-4eec-9c88-638aa986fe01"},null,["floating_ip_address","floating_network_id","name","port_id","project_id","router_id","subnet_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(29,1,'policy_target','create','1bcf38c2-cb65-487b-a117-b5beabfe6b77','[{"id":"1bcf38c2-cb65-487b-a117-b5beabfe6b77","name":"bastion-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"policy_target_group_id":"0b8e5e97-346d-4e28-a4a8-b9409544fe07","port_id":"985913c3-0077-4d68-8134-9c94685f4828","fixed_ips":[]},null,["name","policy_target_group_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(30,1,'port','create','9c986c24-3b7d-48b1-a098-59b1524533d2','[{"id":"9c986c24-3b7d-48b1-a098-59b1524533d2","name":"pt_worker-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:4c:d2:90","fixed_ips":[{"subnet_id":"65cedc31-4b01-4920-8a45-fefb4d94a634","ip_address":"10.20.0.66"}],"admin_state_up":true,"device_id":"b12bc297-cce4-412d-a7b4-26b0dc8fe2dc","device_owner":"gbp:policy_target","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(31,1,'policy_target','create','b12bc297-cce4-412d-a7b4-26b0dc8fe2dc','[{"id":"b12bc297-cce4-412d-a7b4-26b0dc8fe2dc","name":"worker-1","description":"first worker","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"policy_target_group_id":"6deb26a5-6e56-4797-a22a-28c8d8c72a73","port_id":"9c986c24-3b7d-48b1-a098-59b1524533d2","fixed_ips":[]},null,["description","name","policy_target_group_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(32,1,'external_policy','create','607e5e22-d6a8-4c8a-908f-dd581e82fc9b','[{"id":"607e5e22-d6a8-4c8a-908f-dd581e82fc9b","name":"outside","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"external_segments":["340f6169-c1ee-4aa4-9cbc-dd83b70fbe84"],"provided_policy_rule_sets":[],"consumed_policy_rule_sets":["c1282171-13b7-4b42-89f7-0369414c120f"]},null,["consumed_policy_rule_sets","external_segments","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a',NULL);
INSERT INTO "changes" VALUES(33,2,'application_policy_group','create','f8b962c8-8ce0-445f-81b1-6357e7968d08','[{"id":"f8b962c8-8ce0-445f-81b1-6357e7968d08","name":"tools \ud83d\ude00","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_target_groups":[]},null,["name"]]',1.79818631704098439222e+09,'lab','','req-d76310e9-cb8a-406b-a2e2-0e398b5fba49',NULL);
INSERT INTO "changes" VALUES(34,3,'router','create','df26e0cc-484c-475b-9b74-5f7885cf1ca1','[{"id":"df26e0cc-484c-475b-9b74-5f7885cf1ca1","name":"held","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"routes":[],"external_gateways":[],"external_gateway_info":null},null,["name"]]',1798186317.05402,'lab','','req-d76310e9-cb8a-406b-a2e2-0e398b5fba49',NULL);
INSERT INTO "changes" VALUES(35,4,'network','create','faf73d79-0eee-41ad-b6c0-93f3f2508e8c','[{"id":"faf73d79-0eee-41ad-b6c0-93f3f2508e8c","name":"es_default","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"admin_state_up":true,"mtu":1500,"router:external":true,"subnets":[]},null,["name","router:external","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(36,4,'subnet','create','7c352796-12bc-4b3c-bdc8-5803622c56c1','[{"id":"7c352796-12bc-4b3c-bdc8-5803622c56c1","name":"es_default","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"faf73d79-0eee-41ad-b6c0-93f3f2508e8c","cidr":"100.96.0.0/24","ip_version":4,"gateway_ip":"100.96.0.1","allocation_pools":[{"start":"100.96.0.2","end":"100.96.0.254"}],"enable_dhcp":false,"dns_nameservers":[],"host_routes":[]},null,["cidr","enable_dhcp","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(37,4,'external_segment','create','1acc922c-97d5-410d-ab5a-77d84c5ec126','[{"id":"1acc922c-97d5-410d-ab5a-77d84c5ec126","name":"default","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"cidr":"100.96.0.0/24","ip_version":4,"subnet_id":"7c352796-12bc-4b3c-bdc8-5803622c56c1","external_routes":[{"destination":"0.0.0.0/0","nexthop":"100.96.0.1"}],"port_address_translation":true,"l3_policies":[],"external_policies":[],"nat_pools":[]},null,["cidr","external_routes","name","port_address_translation"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(38,4,'policy_classifier','create','19ae30c3-e38d-4237-ad0f-62043ad22157','[{"id":"19ae30c3-e38d-4237-ad0f-62043ad22157","name":"tcp/443","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"protocol":"tcp","port_range":"443","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(39,4,'policy_classifier','create','76ae49bf-0286-49d0-85fe-a4e60ddea1b1','[{"id":"76ae49bf-0286-49d0-85fe-a4e60ddea1b1","name":"tcp/5432","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"protocol":"tcp","port_range":"5432","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(40,4,'policy_classifier','create','0625cf09-335b-49a4-a76e-4ec109f69087','[{"id":"0625cf09-335b-49a4-a76e-4ec109f69087","name":"tcp/80","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"protocol":"tcp","port_range":"80","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(41,4,'policy_action','create','1d534331-d7fa-464b-9d6d-09cec69aadf2','[{"id":"1d534331-d7fa-464b-9d6d-09cec69aadf2","name":"allow","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"action_type":"allow","action_value":null,"policy_rules":[]},null,["action_type","name"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(42,4,'policy_rule','create','f75b682a-8f9f-4f29-9d4f-f540e2176d3e','[{"id":"f75b682a-8f9f-4f29-9d4f-f540e2176d3e","name":"tcp/443","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"policy_classifier_id":"19ae30c3-e38d-4237-ad0f-62043ad22157","policy_actions":["1d534331-d7fa-464b-9d6d-09cec69aadf2"],"enabled":true,"policy_rule_sets":[]},null,["enabled","name","policy_actions","policy_classifier_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(43,4,'policy_rule','create','7dfccc14-550d-4fa7-adef-ee993d4bfbab','[{"id":"7dfccc14-550d-4fa7-adef-ee993d4bfbab","name":"tcp/5432","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"policy_classifier_id":"76ae49bf-0286-49d0-85fe-a4e60ddea1b1","policy_actions":["1d534331-d7fa-464b-9d6d-09cec69aadf2"],"enabled":true,"policy_rule_sets":[]},null,["enabled","name","policy_actions","policy_classifier_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(44,4,'policy_rule','create','b63bd035-5f13-4825-bedb-927022d3604a','[{"id":"b63bd035-5f13-4825-bedb-927022d3604a","name":"tcp/80","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"policy_classifier_id":"0625cf09-335b-49a4-a76e-4ec109f69087","policy_actions":["1d534331-d7fa-464b-9d6d-09cec69aadf2"],"enabled":true,"policy_rule_sets":[]},null,["enabled","name","policy_actions","policy_classifier_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(45,4,'policy_rule_set','create','a6c11484-9f59-4f32-bd38-643b58ce7b19','[{"id":"a6c11484-9f59-4f32-bd38-643b58ce7b19","name":"http","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"policy_rules":["b63bd035-5f13-4825-bedb-927022d3604a"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(46,4,'policy_rule_set','create','0c2d95da-638d-4a67-8725-269c32b7a24f','[{"id":"0c2d95da-638d-4a67-8725-269c32b7a24f","name":"sql","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"policy_rules":["7dfccc14-550d-4fa7-adef-ee993d4bfbab"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(47,4,'policy_rule_set','create','4e265877-da6f-454a-94ab-1a9c1374bf3f','[{"id":"4e265877-da6f-454a-94ab-1a9c1374bf3f","name":"updates","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"policy_rules":["f75b682a-8f9f-4f29-9d4f-f540e2176d3e"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(48,4,'router','create','d4bf5582-cf6c-4992-b5a0-b854ddebe931','[{"id":"d4bf5582-cf6c-4992-b5a0-b854ddebe931","name":"l3p_default","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","admin_state_up":true,"routes":[{"destination":"0.0.0.0/0","nexthop":"100.96.0.1"}],"external_gateways":[{"network_id":"faf73d79-0eee-41ad-b6c0-93f3f2508e8c","enable_snat":true,"external_fixed_ips":[{"subnet_id":"7c352796-12bc-4b3c-bdc8-5803622c56c1","ip_address":"100.96.0.2"}]}],"external_gateway_info":{"network_id":"faf73d79-0eee-41ad-b6c0-93f3f2508e8c","enable_snat":true,"external_fixed_ips":[{"subnet_id":"7c352796-12bc-4b3c-bdc8-5803622c56c1","ip_address":"100.96.0.2"}]}},null,["external_gateways","name","routes"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(49,4,'port','create','8f81419a-f045-4e7c-9ee6-e17213402cf8','[{"id":"8f81419a-f045-4e7c-9ee6-e17213402cf8","name":"gw_default","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"faf73d79-0eee-41ad-b6c0-93f3f2508e8c","mac_address":"fa:16:3e:3d:69:18","fixed_ips":[{"subnet_id":"7c352796-12bc-4b3c-bdc8-5803622c56c1","ip_address":"100.96.0.2"}],"admin_state_up":true,"device_id":"d4bf5582-cf6c-4992-b5a0-b854ddebe931","device_owner":"network:router_gateway","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(50,4,'l3_policy','create','5275257d-ad54-47d1-b5c0-f5ae6508360f','[{"id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","name":"default","description":"Implicitly created L3 policy","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"ip_version":4,"ip_pool":"10.0.0.0/8","subnet_prefix_length":24,"external_segments":{"1acc922c-97d5-410d-ab5a-77d84c5ec126":["100.96.0.2"]},"routers":["d4bf5582-cf6c-4992-b5a0-b854ddebe931"],"l2_policies":[],"qos:map":"main"},null,["description","ip_pool","ip_version","name","shared","subnet_prefix_length"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(51,4,'network','create','2c904adf-f7df-42e6-9f52-5aa0c708ebb8','[{"id":"2c904adf-f7df-42e6-9f52-5aa0c708ebb8","name":"l2p_db","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"admin_state_up":true,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(52,4,'l2_policy','create','5c83ce6e-9b16-4370-8d63-f771931f8fa3','[{"id":"5c83ce6e-9b16-4370-8d63-f771931f8fa3","name":"db","description":"Implicitly created L2 policy","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","inject_default_route":true,"network_id":"2c904adf-f7df-42e6-9f52-5aa0c708ebb8","policy_target_groups":[]},null,["description","name","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(53,4,'subnet','create','524be915-0ee3-4d15-b007-05be9353c3ba','[{"id":"524be915-0ee3-4d15-b007-05be9353c3ba","name":"ptg_db","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"2c904adf-f7df-42e6-9f52-5aa0c708ebb8","cidr":"10.0.0.0/24","ip_version":4,"gateway_ip":"10.0.0.1","allocation_pools":[{"start":"10.0.0.2","end":"10.0.0.254"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(54,4,'port','create','7f01c631-20c8-4a7d-b6de-9865efd9bdbf','[{"id":"7f01c631-20c8-4a7d-b6de-9865efd9bdbf","name":"if_db","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"2c904adf-f7df-42e6-9f52-5aa0c708ebb8","mac_address":"fa:16:3e:0d:b9:6a","fixed_ips":[{"subnet_id":"524be915-0ee3-4d15-b007-05be9353c3ba","ip_address":"10.0.0.1"}],"admin_state_up":true,"device_id":"d4bf5582-cf6c-4992-b5a0-b854ddebe931","device_owner":"network:router_interface","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(55,4,'policy_target_group','create','c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24','[{"id":"c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24","name":"db","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"l2_policy_id":"5c83ce6e-9b16-4370-8d63-f771931f8fa3","provided_policy_rule_sets":["0c2d95da-638d-4a67-8725-269c32b7a24f"],"consumed_policy_rule_sets":[],"network_service_policy_id":null,"application_policy_group_id":null,"intra_ptg_allow":false,"enforcement":"enforce","subnets":["524be915-0ee3-4d15-b007-05be9353c3ba"],"service_management":false,"policy_targets":[],"qos:kbps":0,"qos:class":null,"qos:exempt":false,"qos:share":1.0,"qos:note":"","qos:ports":[],"qos:marks":{},"qos:queue_id":null},null,["intra_ptg_allow","name","provided_policy_rule_sets"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(56,4,'network','create','4195ef7e-5e3c-418e-8ccd-1941a69ad0f4','[{"id":"4195ef7e-5e3c-418e-8ccd-1941a69ad0f4","name":"l2p_legacy","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"admin_state_up":true,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(57,4,'l2_policy','create','755f1998-3c26-4066-8fdd-543a507e8f32','[{"id":"755f1998-3c26-4066-8fdd-543a507e8f32","name":"legacy","description":"Implicitly created L2 policy","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","inject_default_route":true,"network_id":"4195ef7e-5e3c-418e-8ccd-1941a69ad0f4","policy_target_groups":[]},null,["description","name","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(58,4,'subnet','create','81083fbe-7ebf-47ba-9ece-a71302c980e2','[{"id":"81083fbe-7ebf-47ba-9ece-a71302c980e2","name":"ptg_legacy","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"4195ef7e-5e3c-418e-8ccd-1941a69ad0f4","cidr":"10.0.1.0/24","ip_version":4,"gateway_ip":"10.0.1.1","allocation_pools":[{"start":"10.0.1.2","end":"10.0.1.254"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(59,4,'port','create','7a6c71d4-8748-40cc-8ec1-de74681b04ab','[{"id":"7a6c71d4-8748-40cc-8ec1-de74681b04ab","name":"if_legacy","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"4195ef7e-5e3c-418e-8ccd-1941a69ad0f4","mac_address":"fa:16:3e:5c:0b:0f","fixed_ips":[{"subnet_id":"81083fbe-7ebf-47ba-9ece-a71302c980e2","ip_address":"10.0.1.1"}],"admin_state_up":true,"device_id":"d4bf5582-cf6c-4992-b5a0-b854ddebe931","device_owner":"network:router_interface","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(60,4,'policy_target_group','create','4a3f5eba-f315-46d3-bb55-8413de820161','[{"id":"4a3f5eba-f315-46d3-bb55-8413de820161","name":"legacy","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"l2_policy_id":"755f1998-3c26-4066-8fdd-543a507e8f32","provided_policy_rule_sets":[],"consumed_policy_rule_sets":[],"network_service_policy_id":null,"application_policy_group_id":null,"intra_ptg_allow":true,"enforcement":"audit","subnets":["81083fbe-7ebf-47ba-9ece-a71302c980e2"],"service_management":false,"policy_targets":[],"qos:kbps":0,"qos:class":null,"qos:exempt":false,"qos:share":1.0,"qos:note":"","qos:ports":[],"qos:marks":{},"qos:queue_id":null},null,["enforcement","name"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(61,4,'network','create','925c06b1-6d9c-4d81-995a-8b339cf0b412','[{"id":"925c06b1-6d9c-4d81-995a-8b339cf0b412","name":"l2p_web","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"admin_state_up":true,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(62,4,'l2_policy','create','2952e316-e3e5-4749-a934-4a7478caffeb','[{"id":"2952e316-e3e5-4749-a934-4a7478caffeb","name":"web","description":"Implicitly created L2 policy","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","inject_default_route":true,"network_id":"925c06b1-6d9c-4d81-995a-8b339cf0b412","policy_target_groups":[]},null,["description","name","shared"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(63,4,'subnet','create','70ff1520-3a34-4f84-b561-91b51e5b3a95','[{"id":"70ff1520-3a34-4f84-b561-91b51e5b3a95","name":"ptg_web","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"925c06b1-6d9c-4d81-995a-8b339cf0b412","cidr":"10.0.2.0/24","ip_version":4,"gateway_ip":"10.0.2.1","allocation_pools":[{"start":"10.0.2.2","end":"10.0.2.254"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(64,4,'port','create','9c9693f7-55c2-480f-a8f8-9f5a5db291c3','[{"id":"9c9693f7-55c2-480f-a8f8-9f5a5db291c3","name":"if_web","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"925c06b1-6d9c-4d81-995a-8b339cf0b412","mac_address":"fa:16:3e:91:5f:af","fixed_ips":[{"subnet_id":"70ff1520-3a34-4f84-b561-91b51e5b3a95","ip_address":"10.0.2.1"}],"admin_state_up":true,"device_id":"d4bf5582-cf6c-4992-b5a0-b854ddebe931","device_owner":"network:router_interface","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(65,4,'policy_target_group','create','9fc19d50-9716-4a62-8922-69f5b3f1cd6a','[{"id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a","name":"web","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":["prod"],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"l2_policy_id":"2952e316-e3e5-4749-a934-4a7478caffeb","provided_policy_rule_sets":["a6c11484-9f59-4f32-bd38-643b58ce7b19"],"consumed_policy_rule_sets":["0c2d95da-638d-4a67-8725-269c32b7a24f","4e265877-da6f-454a-94ab-1a9c1374bf3f"],"network_service_policy_id":null,"application_policy_group_id":null,"intra_ptg_allow":true,"enforcement":"enforce","subnets":["70ff1520-3a34-4f84-b561-91b51e5b3a95"],"service_management":false,"policy_targets":[],"qos:kbps":800,"qos:class":null,"qos:exempt":false,"qos:share":1.0,"qos:note":"","qos:ports":[],"qos:marks":{},"qos:queue_id":null},null,["consumed_policy_rule_sets","name","provided_policy_rule_sets","qos:kbps","tags"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(66,4,'port','create','4dc06646-fb92-43f0-9d2c-07b7c5fab04c','[{"id":"4dc06646-fb92-43f0-9d2c-07b7c5fab04c","name":"pt_db-1","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"2c904adf-f7df-42e6-9f52-5aa0c708ebb8","mac_address":"fa:16:3e:d3:05:3d","fixed_ips":[{"subnet_id":"524be915-0ee3-4d15-b007-05be9353c3ba","ip_address":"10.0.0.2"}],"admin_state_up":true,"device_id":"c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f","device_owner":"gbp:policy_target","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(67,4,'policy_target','create','c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f','[{"id":"c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f","name":"db-1","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","policy_target_group_id":"c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24","port_id":"4dc06646-fb92-43f0-9d2c-07b7c5fab04c","fixed_ips":[],"cluster_id":"","published_ports":[],"owner":""},null,["name","policy_target_group_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(68,4,'port','create','9680c8a2-c518-4401-bc2c-cc5ce1c88b52','[{"id":"9680c8a2-c518-4401-bc2c-cc5ce1c88b52","name":"pt_legacy-1","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"4195ef7e-5e3c-418e-8ccd-1941a69ad0f4","mac_address":"fa:16:3e:dc:5c:79","fixed_ips":[{"subnet_id":"81083fbe-7ebf-47ba-9ece-a71302c980e2","ip_address":"10.0.1.2"}],"admin_state_up":true,"device_id":"ae7a27d9-8e03-4188-9906-f2d316e95904","device_owner":"gbp:policy_target","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(69,4,'policy_target','create','ae7a27d9-8e03-4188-9906-f2d316e95904','[{"id":"ae7a27d9-8e03-4188-9906-f2d316e95904","name":"legacy-1","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","policy_target_group_id":"4a3f5eba-f315-46d3-bb55-8413de820161","port_id":"9680c8a2-c518-4401-bc2c-cc5ce1c88b52","fixed_ips":[],"cluster_id":"","published_ports":[],"owner":""},null,["name","policy_target_group_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(70,4,'port','create','219a0468-f9ac-40f3-81f9-c157f56ea401','[{"id":"219a0468-f9ac-40f3-81f9-c157f56ea401","name":"pt_web-1","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","network_id":"925c06b1-6d9c-4d81-995a-8b339cf0b412","mac_address":"fa:16:3e:f6:21:fb","fixed_ips":[{"subnet_id":"70ff1520-3a34-4f84-b561-91b51e5b3a95","ip_address":"10.0.2.2"}],"admin_state_up":true,"device_id":"39345a9f-7c03-432d-89e8-8584f5ce2281","device_owner":"gbp:policy_target","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(71,4,'policy_target','create','39345a9f-7c03-432d-89e8-8584f5ce2281','[{"id":"39345a9f-7c03-432d-89e8-8584f5ce2281","name":"web-1","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","policy_target_group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a","port_id":"219a0468-f9ac-40f3-81f9-c157f56ea401","fixed_ips":[],"cluster_id":"","published_ports":["8080:80"],"owner":""},null,["name","policy_target_group_id","published_ports"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(72,4,'external_policy','create','bf056997-2376-48ae-885f-12e929c9db11','[{"id":"bf056997-2376-48ae-885f-12e929c9db11","name":"mirrors","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"external_segments":["1acc922c-97d5-410d-ab5a-77d84c5ec126"],"provided_policy_rule_sets":["4e265877-da6f-454a-94ab-1a9c1374bf3f"],"consumed_policy_rule_sets":[],"cidrs":[],"except":[],"domains":["example.com"]},null,["domains","name","provided_policy_rule_sets"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(73,4,'external_policy','create','8ca39cfe-d6f1-4276-8f35-3682bfb5e66d','[{"id":"8ca39cfe-d6f1-4276-8f35-3682bfb5e66d","name":"office","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","shared":false,"external_segments":["1acc922c-97d5-410d-ab5a-77d84c5ec126"],"provided_policy_rule_sets":[],"consumed_policy_rule_sets":["a6c11484-9f59-4f32-bd38-643b58ce7b19"],"cidrs":["192.0.2.0/24"],"except":["192.0.2.128/25"],"domains":[]},null,["cidrs","consumed_policy_rule_sets","except","name"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(74,4,'guardrail','create','97b7ebfd-dc3b-45bb-8c66-f054fde5037d','[{"id":"97b7ebfd-dc3b-45bb-8c66-f054fde5037d","name":"db-stays-in","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:46Z","updated_at":"2026-12-31T12:14:46Z","from":"db","to":"0.0.0.0/0","deny":"any"},null,["deny","from","name","to"]]',1.79871928663598752021e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(75,5,'network','create','407a9fb8-d01c-4961-8fbb-5d9f18f444e9','[{"id":"407a9fb8-d01c-4961-8fbb-5d9f18f444e9","name":"l2p_clash","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:47Z","updated_at":"2026-12-31T12:14:47Z","shared":false,"admin_state_up":true,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]',1.79871928785798835754e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(76,5,'l2_policy','create','6be71439-bcf5-4063-a454-ddd16a4de4e5','[{"id":"6be71439-bcf5-4063-a454-ddd16a4de4e5","name":"clash","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:47Z","updated_at":"2026-12-31T12:14:47Z","shared":false,"l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","inject_default_route":true,"network_id":"407a9fb8-d01c-4961-8fbb-5d9f18f444e9","policy_target_groups":[]},null,["name"]]',1.79871928785798835754e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(77,6,'port','create','4df046e4-2ec5-4485-a039-ec12ba74d084','[{"id":"4df046e4-2ec5-4485-a039-ec12ba74d084","name":"pt_box","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:48Z","updated_at":"2026-12-31T12:14:48Z","network_id":"925c06b1-6d9c-4d81-995a-8b339cf0b412","mac_address":"fa:16:3e:08:9c:ba","fixed_ips":[{"subnet_id":"70ff1520-3a34-4f84-b561-91b51e5b3a95","ip_address":"10.0.2.3"}],"admin_state_up":true,"device_id":"cc07811a-e5b0-4eae-8d78-9e9927bc6a42","device_owner":"gbp:policy_target","plugged":false,"qos:burst":0},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79871928819401550288e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
INSERT INTO "changes" VALUES(78,6,'policy_target','create','cc07811a-e5b0-4eae-8d78-9e9927bc6a42','[{"id":"cc07811a-e5b0-4eae-8d78-9e9927bc6a42","name":"box","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:48Z","updated_at":"2026-12-31T12:14:48Z","policy_target_group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a","port_id":"4df046e4-2ec5-4485-a039-ec12ba74d084","fixed_ips":[],"cluster_id":"","published_ports":[],"owner":""},null,["name","policy_target_group_id"]]',1.79871928819401550288e+09,'shop','alice','req-651d2cff-4778-4811-be69-1ac0242d3cca','{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}');
CREATE TABLE docker_networks (
	id VARCHAR(128) NOT NULL, 
	options TEXT NOT NULL, 
	CONSTRAINT pk_docker_networks PRIMARY KEY (id)
);
INSERT INTO "docker_networks" VALUES('n1','{"group":"web","project":"shop"}');
CREATE TABLE driver_cursors (
	driver VARCHAR(128) NOT NULL, 
	position BIGINT NOT NULL, 
	claim VARCHAR(36), 
	claim_expires DOUBLE NOT NULL, 
	needs_repair BOOLEAN NOT NULL, repair_at DOUBLE DEFAULT '0' NOT NULL, late_calls TEXT, last_check TEXT, 
	CONSTRAINT pk_driver_cursors PRIMARY KEY (driver)
);
INSERT INTO "driver_cursors" VALUES('recorder',78,NULL,1.79871930869801616671e+09,0,0.0,NULL,NULL);
CREATE TABLE driver_data (
	resource_id VARCHAR(36) NOT NULL, 
	driver VARCHAR(128) NOT NULL, 
	data TEXT NOT NULL, reported TEXT, 
	CONSTRAINT pk_driver_data PRIMARY KEY (resource_id, driver)
);
INSERT INTO "driver_data" VALUES('df26e0cc-484c-475b-9b74-5f7885cf1ca1','recorder','{"vlan":7}',NULL);
INSERT INTO "driver_data" VALUES('9fc19d50-9716-4a62-8922-69f5b3f1cd6a','recorder','{}','{"qos:queue_id":"\"q-web\""}');
INSERT INTO "driver_data" VALUES('4a3f5eba-f315-46d3-bb55-8413de820161','recorder','{}','{"qos:queue_id":"\"q-legacy\""}');
INSERT INTO "driver_data" VALUES('c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24','recorder','{}','{"qos:queue_id":"\"q-db\""}');
CREATE TABLE external_policies (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), cidrs TEXT DEFAULT '[]' NOT NULL, "except" TEXT DEFAULT '[]' NOT NULL, extension_values TEXT, domains TEXT DEFAULT '[]' NOT NULL, 
	CONSTRAINT pk_external_policies PRIMARY KEY (id)
);
INSERT INTO "external_policies" VALUES('607e5e22-d6a8-4c8a-908f-dd581e82fc9b','outside','','lab',0,1,0,NULL,32,32,'{"made":true,"given":["consumed_policy_rule_sets","external_segments"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z','[]','[]',NULL,'[]');
INSERT INTO "external_policies" VALUES('bf056997-2376-48ae-885f-12e929c9db11','mirrors','','shop',0,1,0,NULL,72,72,'{"made":true,"given":["domains","provided_policy_rule_sets"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','[]','[]',NULL,'["example.com"]');
INSERT INTO "external_policies" VALUES('8ca39cfe-d6f1-4276-8f35-3682bfb5e66d','office','','shop',0,1,0,NULL,73,73,'{"made":true,"given":["cidrs","consumed_policy_rule_sets","except"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','["192.0.2.0/24"]','["192.0.2.128/25"]',NULL,'[]');
CREATE TABLE external_policy_consumed_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_external_policy_consumed_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_external_policy_consumed_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES external_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_external_policy_consumed_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "external_policy_consumed_rule_sets" VALUES('607e5e22-d6a8-4c8a-908f-dd581e82fc9b',0,'c1282171-13b7-4b42-89f7-0369414c120f');
INSERT INTO "external_policy_consumed_rule_sets" VALUES('8ca39cfe-d6f1-4276-8f35-3682bfb5e66d',0,'a6c11484-9f59-4f32-bd38-643b58ce7b19');
CREATE TABLE external_policy_external_segments (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_external_policy_external_segments PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_external_policy_external_segments_source_id FOREIGN KEY(source_id) REFERENCES external_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_external_policy_external_segments_target_id FOREIGN KEY(target_id) REFERENCES external_segments (id)
);
INSERT INTO "external_policy_external_segments" VALUES('607e5e22-d6a8-4c8a-908f-dd581e82fc9b',0,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84');
INSERT INTO "external_policy_external_segments" VALUES('bf056997-2376-48ae-885f-12e929c9db11',0,'1acc922c-97d5-410d-ab5a-77d84c5ec126');
INSERT INTO "external_policy_external_segments" VALUES('8ca39cfe-d6f1-4276-8f35-3682bfb5e66d',0,'1acc922c-97d5-410d-ab5a-77d84c5ec126');
CREATE TABLE external_policy_provided_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_external_policy_provided_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_external_policy_provided_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES external_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_external_policy_provided_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "external_policy_provided_rule_sets" VALUES('bf056997-2376-48ae-885f-12e929c9db11',0,'4e265877-da6f-454a-94ab-1a9c1374bf3f');
CREATE TABLE external_segments (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	cidr VARCHAR(64) NOT NULL, 
	ip_version INTEGER NOT NULL, 
	subnet_id VARCHAR(36), 
	external_routes TEXT NOT NULL, 
	port_address_translation BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_external_segments PRIMARY KEY (id), 
	CONSTRAINT fk_external_segments_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id)
);
INSERT INTO "external_segments" VALUES('340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','uplink','','lab',0,1,0,'198.51.100.0/24',4,'bf06e768-c0c2-4928-a179-f2d3754f02e0','[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}]',1,NULL,3,3,'{"made":true,"given":["cidr","external_routes","port_address_translation"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "external_segments" VALUES('1acc922c-97d5-410d-ab5a-77d84c5ec126','default','','shop',0,1,0,'100.96.0.0/24',4,'7c352796-12bc-4b3c-bdc8-5803622c56c1','[{"destination":"0.0.0.0/0","nexthop":"100.96.0.1"}]',1,NULL,37,37,'{"made":true,"given":["cidr","external_routes","port_address_translation"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE TABLE floatingips (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	floating_network_id VARCHAR(36) NOT NULL, 
	subnet_id VARCHAR(36), 
	floating_ip_address VARCHAR(64), 
	port_id VARCHAR(36), 
	fixed_ip_address VARCHAR(64), 
	router_id VARCHAR(36), 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_floatingips PRIMARY KEY (id), 
	CONSTRAINT uq_floatingips_subnet_id_floating_ip_address UNIQUE (subnet_id, floating_ip_address), 
	CONSTRAINT fk_floatingips_floating_network_id FOREIGN KEY(floating_network_id) REFERENCES networks (id), 
	CONSTRAINT fk_floatingips_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id), 
	CONSTRAINT fk_floatingips_port_id FOREIGN KEY(port_id) REFERENCES ports (id), 
	CONSTRAINT fk_floatingips_router_id FOREIGN KEY(router_id) REFERENCES routers (id)
);
INSERT INTO "floatingips" VALUES('be52ba6d-ec25-4a9b-ab00-c058e49743d6','pt_bastion-1','','lab',1,1,'cdd5d21f-c487-46f0-8be7-6f709bc29448','bf06e768-c0c2-4928-a179-f2d3754f02e0','198.51.100.128','985913c3-0077-4d68-8134-9c94685f4828','10.20.0.2','90b15c49-8693-4eec-9c88-638aa986fe01','1bcf38c2-cb65-487b-a117-b5beabfe6b77',28,28,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
CREATE TABLE flow_counts (
	id VARCHAR(32) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	bucket VARCHAR(128) NOT NULL, 
	subject TEXT NOT NULL, 
	connections BIGINT NOT NULL, 
	first_at DOUBLE NOT NULL, 
	last_at DOUBLE NOT NULL, 
	CONSTRAINT pk_flow_counts PRIMARY KEY (id)
);
INSERT INTO "flow_counts" VALUES('0f23e1ab4ab9f1ab996bd747fe567adf','','','{"fate":"allowed","is_lost":false}',3,1.79871928856664943692e+09,1.79871928856664943692e+09);
INSERT INTO "flow_counts" VALUES('631f14ecc461d443b9398c9693a95ff3','','','{"fate":"denied","is_lost":false}',6,1.79871928856668114658e+09,1.79871928856671929358e+09);
INSERT INTO "flow_counts" VALUES('c5f1d40428c162a0751263eb508fe057','','','{"fate":"audited","is_lost":false}',1,1.79871928856670212741e+09,1.79871928856670212741e+09);
INSERT INTO "flow_counts" VALUES('48793d3573ace529f764afc53032ceee','','','{"fate":"denied","is_lost":true}',5,1.79871928856671905519e+09,1.79871928856671929358e+09);
CREATE TABLE flow_losses (
	id VARCHAR(32) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	bucket VARCHAR(128) NOT NULL, 
	subject TEXT NOT NULL, 
	connections BIGINT NOT NULL, 
	first_at DOUBLE NOT NULL, 
	last_at DOUBLE NOT NULL, 
	CONSTRAINT pk_flow_losses PRIMARY KEY (id)
);
INSERT INTO "flow_losses" VALUES('579cda5496e1218e2708ece975934af4','shop','','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","fate":"denied","source":{"target_id":"c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f","target":"db-1","project_id":"shop","group_id":"c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24","group":"db"},"hides_use":false}',5,1.79871928856671905519e+09,1.79871928856671929358e+09);
CREATE TABLE flow_uses (
	id VARCHAR(32) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	bucket VARCHAR(128) NOT NULL, 
	subject TEXT NOT NULL, 
	connections BIGINT NOT NULL, 
	first_at DOUBLE NOT NULL, 
	last_at DOUBLE NOT NULL, 
	CONSTRAINT pk_flow_uses PRIMARY KEY (id)
);
INSERT INTO "flow_uses" VALUES('dd97e9a0c476ec81d7160602b967d2f9','shop','9fc19d50-9716-4a62-8922-69f5b3f1cd6a 01 to c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24 port','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","is_audited":false,"is_needed":true,"source":{"group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a"},"destination":{"group_id":"c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24"},"traffic":["tcp",5432]}',3,1.79871928856664943692e+09,1.79871928856664943692e+09);
INSERT INTO "flow_uses" VALUES('74fa01c34f7ae5b9acb2785a758711df','shop','9fc19d50-9716-4a62-8922-69f5b3f1cd6a 11 to 4a3f5eba-f315-46d3-bb55-8413de820161 port','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","is_audited":true,"is_needed":true,"source":{"group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a"},"destination":{"group_id":"4a3f5eba-f315-46d3-bb55-8413de820161"},"traffic":["tcp",23]}',1,1.79871928856670212741e+09,1.79871928856670212741e+09);
CREATE TABLE flow_watches (
	id VARCHAR(32) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	bucket VARCHAR(128) NOT NULL, 
	subject TEXT NOT NULL, 
	connections BIGINT NOT NULL, 
	first_at DOUBLE NOT NULL, 
	last_at DOUBLE NOT NULL, 
	CONSTRAINT pk_flow_watches PRIMARY KEY (id)
);
INSERT INTO "flow_watches" VALUES('77d27d8fb5f8ee6d132cad0279317f6c','shop','','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","id":"1798719288.566866"}',0,1.79871868856655144691e+09,1.79871928856655144694e+09);
CREATE TABLE flows (
	id VARCHAR(32) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	bucket VARCHAR(128) NOT NULL, 
	subject TEXT NOT NULL, 
	connections BIGINT NOT NULL, 
	first_at DOUBLE NOT NULL, 
	last_at DOUBLE NOT NULL, 
	CONSTRAINT pk_flows PRIMARY KEY (id)
);
INSERT INTO "flows" VALUES('85a2afe5c64aaf288e379df21bd025e3','shop','5275257d-ad54-47d1-b5c0-f5ae6508360f 39345a9f-7c03-432d-89e8-8584f5ce2281 allowed 0 0','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","fate":"allowed","source":{"address":"10.0.2.2","target_id":"39345a9f-7c03-432d-89e8-8584f5ce2281","target":"web-1","project_id":"shop","group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a","group":"web"},"destination":{"address":"10.0.0.2","target_id":"c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f","target":"db-1","project_id":"shop","group_id":"c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24","group":"db"},"traffic":["tcp",5432],"is_answered":false}',3,1.79871928856664943692e+09,1.79871928856664943692e+09);
INSERT INTO "flows" VALUES('3c61f13c52132fdefa7ba53208e96e09','shop','5275257d-ad54-47d1-b5c0-f5ae6508360f c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f denied 0 0','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","fate":"denied","source":{"address":"10.0.0.2","target_id":"c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f","target":"db-1","project_id":"shop","group_id":"c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24","group":"db"},"destination":{"address":"10.0.2.2","target_id":"39345a9f-7c03-432d-89e8-8584f5ce2281","target":"web-1","project_id":"shop","group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a","group":"web"},"traffic":["tcp",22],"is_answered":false}',1,1.79871928856668114658e+09,1.79871928856668114658e+09);
INSERT INTO "flows" VALUES('23f7aeff85936e4bb769e9afa14295c6','shop','5275257d-ad54-47d1-b5c0-f5ae6508360f 39345a9f-7c03-432d-89e8-8584f5ce2281 audited 1 0','{"project_id":"shop","l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","fate":"audited","source":{"address":"10.0.2.2","target_id":"39345a9f-7c03-432d-89e8-8584f5ce2281","target":"web-1","project_id":"shop","group_id":"9fc19d50-9716-4a62-8922-69f5b3f1cd6a","group":"web"},"destination":{"address":"10.0.1.2","target_id":"ae7a27d9-8e03-4188-9906-f2d316e95904","target":"legacy-1","project_id":"shop","group_id":"4a3f5eba-f315-46d3-bb55-8413de820161","group":"legacy"},"traffic":["tcp",23],"is_answered":true}',1,1.79871928856670212741e+09,1.79871928856670212741e+09);
CREATE TABLE gbp_lite_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "gbp_lite_version" VALUES('0002');
CREATE TABLE guardrails (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	tags TEXT NOT NULL, 
	created_at VARCHAR(32), 
	updated_at VARCHAR(32), 
	"from" VARCHAR(512) NOT NULL, 
	"to" VARCHAR(512) NOT NULL, 
	deny VARCHAR(1024) NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, extension_values TEXT, 
	CONSTRAINT pk_guardrails PRIMARY KEY (id)
);
INSERT INTO "guardrails" VALUES('97b7ebfd-dc3b-45bb-8c66-f054fde5037d','db-stays-in','','shop',0,1,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','db','0.0.0.0/0','any',NULL,74,74,'{"made":true,"given":["deny","from","to"]}',NULL);
CREATE TABLE held_changes (
	driver VARCHAR(128) NOT NULL, 
	id BIGINT NOT NULL, 
	revision BIGINT NOT NULL, 
	kind VARCHAR(64) NOT NULL, 
	operation VARCHAR(8) NOT NULL, 
	resource_id VARCHAR(36) NOT NULL, 
	snapshot TEXT NOT NULL, 
	needs TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	retry_at DOUBLE NOT NULL, 
	failed BOOLEAN NOT NULL, 
	message VARCHAR(1024) NOT NULL, blocked_by BIGINT, caller TEXT, is_conflict BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_held_changes PRIMARY KEY (driver, id)
);
INSERT INTO "held_changes" VALUES('recorder',34,3,'router','create','df26e0cc-484c-475b-9b74-5f7885cf1ca1','[{"id":"df26e0cc-484c-475b-9b74-5f7885cf1ca1","name":"held","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"routes":[],"external_gateways":[],"external_gateway_info":null},null,["name"]]','[]',4,1.79871929671298289303e+09,0,'driver ''recorder'' must wait in create_router_postcommit: the backend is down',NULL,NULL,0);
INSERT INTO "held_changes" VALUES('recorder',75,5,'network','create','407a9fb8-d01c-4961-8fbb-5d9f18f444e9','[{"id":"407a9fb8-d01c-4961-8fbb-5d9f18f444e9","name":"l2p_clash","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":true,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:47Z","updated_at":"2026-12-31T12:14:47Z","shared":false,"admin_state_up":true,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]','[]',2,1.79871929071298289294e+09,1,'driver ''recorder'' failed in create_network_postcommit: the name is taken',NULL,'{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}',1);
INSERT INTO "held_changes" VALUES('recorder',76,5,'l2_policy','create','6be71439-bcf5-4063-a454-ddd16a4de4e5','[{"id":"6be71439-bcf5-4063-a454-ddd16a4de4e5","name":"clash","description":"","project_id":"shop","tenant_id":"shop","status":null,"status_details":null,"implicit":false,"revision_number":1,"tags":[],"created_at":"2026-12-31T12:14:47Z","updated_at":"2026-12-31T12:14:47Z","shared":false,"l3_policy_id":"5275257d-ad54-47d1-b5c0-f5ae6508360f","inject_default_route":true,"network_id":"407a9fb8-d01c-4961-8fbb-5d9f18f444e9","policy_target_groups":[]},null,["name"]]','["407a9fb8-d01c-4961-8fbb-5d9f18f444e9","5275257d-ad54-47d1-b5c0-f5ae6508360f"]',0,1.0e+18,0,'driver ''recorder'' has yet to take the create of network 407a9fb8-d01c-4961-8fbb-5d9f18f444e9',75,'{"user":"alice","project_id":"shop","roles":[],"is_admin":true,"request_id":"req-651d2cff-4778-4811-be69-1ac0242d3cca"}',0);
CREATE TABLE held_links (
	driver VARCHAR(128) NOT NULL, 
	change_id BIGINT NOT NULL, 
	role VARCHAR(8) NOT NULL, 
	resource_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_held_links PRIMARY KEY (driver, change_id, role, resource_id)
);
INSERT INTO "held_links" VALUES('recorder',75,'made for','6be71439-bcf5-4063-a454-ddd16a4de4e5');
INSERT INTO "held_links" VALUES('recorder',76,'needs','407a9fb8-d01c-4961-8fbb-5d9f18f444e9');
INSERT INTO "held_links" VALUES('recorder',76,'needs','5275257d-ad54-47d1-b5c0-f5ae6508360f');
CREATE TABLE l2_policies (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	l3_policy_id VARCHAR(36), 
	inject_default_route BOOLEAN NOT NULL, 
	network_id VARCHAR(36), 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_l2_policies PRIMARY KEY (id), 
	CONSTRAINT fk_l2_policies_l3_policy_id FOREIGN KEY(l3_policy_id) REFERENCES l3_policies (id), 
	CONSTRAINT fk_l2_policies_network_id FOREIGN KEY(network_id) REFERENCES networks (id)
);
INSERT INTO "l2_policies" VALUES('0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8','rack','','lab',0,1,0,'90598413-979c-4ad7-b193-1e020b0ad504',1,'49316b3c-b097-4c46-9fa0-a70a539e11ff',NULL,9,9,'{"made":true,"given":["l3_policy_id"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "l2_policies" VALUES('5c83ce6e-9b16-4370-8d63-f771931f8fa3','db','Implicitly created L2 policy','shop',1,1,0,'5275257d-ad54-47d1-b5c0-f5ae6508360f',1,'2c904adf-f7df-42e6-9f52-5aa0c708ebb8','c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24',52,52,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "l2_policies" VALUES('755f1998-3c26-4066-8fdd-543a507e8f32','legacy','Implicitly created L2 policy','shop',1,1,0,'5275257d-ad54-47d1-b5c0-f5ae6508360f',1,'4195ef7e-5e3c-418e-8ccd-1941a69ad0f4','4a3f5eba-f315-46d3-bb55-8413de820161',57,57,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "l2_policies" VALUES('2952e316-e3e5-4749-a934-4a7478caffeb','web','Implicitly created L2 policy','shop',1,1,0,'5275257d-ad54-47d1-b5c0-f5ae6508360f',1,'925c06b1-6d9c-4d81-995a-8b339cf0b412','9fc19d50-9716-4a62-8922-69f5b3f1cd6a',62,62,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "l2_policies" VALUES('6be71439-bcf5-4063-a454-ddd16a4de4e5','clash','','shop',0,1,0,'5275257d-ad54-47d1-b5c0-f5ae6508360f',1,'407a9fb8-d01c-4961-8fbb-5d9f18f444e9',NULL,76,76,NULL,'[]','2026-12-31T12:14:47Z','2026-12-31T12:14:47Z',NULL);
CREATE TABLE l3_policies (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	ip_version INTEGER NOT NULL, 
	ip_pool VARCHAR(1024) NOT NULL, 
	subnet_prefix_length INTEGER NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_l3_policies PRIMARY KEY (id)
);
INSERT INTO "l3_policies" VALUES('90598413-979c-4ad7-b193-1e020b0ad504','lab','','lab',0,1,0,4,'10.20.0.0/16',26,NULL,7,7,'{"made":true,"given":["external_segments","ip_pool","subnet_prefix_length"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "l3_policies" VALUES('5275257d-ad54-47d1-b5c0-f5ae6508360f','default','Implicitly created L3 policy','shop',1,1,0,4,'10.0.0.0/8',24,'5c83ce6e-9b16-4370-8d63-f771931f8fa3',50,50,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:map":"\"main\""}');
CREATE TABLE l3_policy_external_segments (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	ip_address VARCHAR(64), 
	CONSTRAINT pk_l3_policy_external_segments PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_l3_policy_external_segments_source_id FOREIGN KEY(source_id) REFERENCES l3_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_l3_policy_external_segments_target_id FOREIGN KEY(target_id) REFERENCES external_segments (id)
);
INSERT INTO "l3_policy_external_segments" VALUES('90598413-979c-4ad7-b193-1e020b0ad504',0,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','198.51.100.10');
INSERT INTO "l3_policy_external_segments" VALUES('5275257d-ad54-47d1-b5c0-f5ae6508360f',0,'1acc922c-97d5-410d-ab5a-77d84c5ec126','100.96.0.2');
CREATE TABLE l3_policy_routers (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_l3_policy_routers PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_l3_policy_routers_source_id FOREIGN KEY(source_id) REFERENCES l3_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_l3_policy_routers_target_id FOREIGN KEY(target_id) REFERENCES routers (id)
);
INSERT INTO "l3_policy_routers" VALUES('90598413-979c-4ad7-b193-1e020b0ad504',0,'90b15c49-8693-4eec-9c88-638aa986fe01');
INSERT INTO "l3_policy_routers" VALUES('5275257d-ad54-47d1-b5c0-f5ae6508360f',0,'d4bf5582-cf6c-4992-b5a0-b854ddebe931');
CREATE TABLE leases (
	subnet_id VARCHAR(36) NOT NULL, 
	ip_address VARCHAR(64) NOT NULL, 
	mac_address VARCHAR(17) NOT NULL, 
	seconds INTEGER NOT NULL, 
	held_until DOUBLE, 
	CONSTRAINT pk_leases PRIMARY KEY (subnet_id, ip_address), 
	CONSTRAINT fk_leases_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id) ON DELETE CASCADE
);
INSERT INTO "leases" VALUES('65cedc31-4b01-4920-8a45-fefb4d94a634','10.20.0.66','fa:16:3e:4c:d2:90',3600,NULL);
CREATE TABLE nat_pools (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	external_segment_id VARCHAR(36) NOT NULL, 
	ip_pool VARCHAR(64) NOT NULL, 
	ip_version INTEGER NOT NULL, 
	subnet_id VARCHAR(36), 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_nat_pools PRIMARY KEY (id), 
	CONSTRAINT fk_nat_pools_external_segment_id FOREIGN KEY(external_segment_id) REFERENCES external_segments (id), 
	CONSTRAINT fk_nat_pools_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id)
);
INSERT INTO "nat_pools" VALUES('0efe28e4-ec0f-4323-9a19-df9837fb167f','public','','lab',0,1,0,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','198.51.100.128/28',4,'bf06e768-c0c2-4928-a179-f2d3754f02e0',NULL,4,4,'{"made":true,"given":["external_segment_id","ip_pool"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
CREATE TABLE network_service_policies (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	network_service_params TEXT NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_network_service_policies PRIMARY KEY (id)
);
INSERT INTO "network_service_policies" VALUES('c6a98b66-5324-43c2-8a1f-6aa022292720','reachable','','lab',0,1,0,'[{"type":"ip_pool","name":"public","value":"nat_pool"}]',NULL,20,20,'{"made":true,"given":["network_service_params"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
CREATE TABLE networks (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	mtu INTEGER NOT NULL, 
	router_external BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_networks PRIMARY KEY (id)
);
INSERT INTO "networks" VALUES('cdd5d21f-c487-46f0-8be7-6f709bc29448','es_uplink','','lab',1,1,0,1500,1,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84',1,1,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "networks" VALUES('49316b3c-b097-4c46-9fa0-a70a539e11ff','l2p_rack','','lab',1,1,0,1500,0,'0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8',8,8,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "networks" VALUES('faf73d79-0eee-41ad-b6c0-93f3f2508e8c','es_default','','shop',1,1,0,1500,1,'1acc922c-97d5-410d-ab5a-77d84c5ec126',35,35,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "networks" VALUES('2c904adf-f7df-42e6-9f52-5aa0c708ebb8','l2p_db','','shop',1,1,0,1500,0,'5c83ce6e-9b16-4370-8d63-f771931f8fa3',51,51,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "networks" VALUES('4195ef7e-5e3c-418e-8ccd-1941a69ad0f4','l2p_legacy','','shop',1,1,0,1500,0,'755f1998-3c26-4066-8fdd-543a507e8f32',56,56,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "networks" VALUES('925c06b1-6d9c-4d81-995a-8b339cf0b412','l2p_web','','shop',1,1,0,1500,0,'2952e316-e3e5-4749-a934-4a7478caffeb',61,61,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "networks" VALUES('407a9fb8-d01c-4961-8fbb-5d9f18f444e9','l2p_clash','','shop',1,1,0,1500,0,'6be71439-bcf5-4063-a454-ddd16a4de4e5',75,75,NULL,'[]','2026-12-31T12:14:47Z','2026-12-31T12:14:47Z',NULL);
CREATE TABLE policy_actions (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	action_type VARCHAR(32), 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_policy_actions PRIMARY KEY (id)
);
INSERT INTO "policy_actions" VALUES('6f670a24-9a57-4c08-9663-be91452bb703','permit','','lab',0,1,0,'allow',NULL,13,13,'{"made":true,"given":["action_type"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_actions" VALUES('1d534331-d7fa-464b-9d6d-09cec69aadf2','allow','','shop',0,1,0,'allow',NULL,41,41,'{"made":true,"given":["action_type"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE TABLE policy_classifiers (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	protocol VARCHAR(64), 
	port_range VARCHAR(64), 
	direction VARCHAR(32) NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_policy_classifiers PRIMARY KEY (id)
);
INSERT INTO "policy_classifiers" VALUES('bdc3f618-0243-40ab-a5c3-42e16fb786b0','ping','','lab',0,1,0,'icmp',NULL,'bi',NULL,10,10,'{"made":true,"given":["direction","protocol"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_classifiers" VALUES('3f1761f0-1428-43a9-9191-4641b4974697','ssh','','lab',0,1,0,'tcp','22','in',NULL,11,11,'{"made":true,"given":["direction","port_range","protocol"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_classifiers" VALUES('2b44bcbf-eb1d-4811-9a51-df6bccac8c5f','telnet','','lab',0,1,0,'tcp','23','in',NULL,12,12,'{"made":true,"given":["direction","port_range","protocol"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_classifiers" VALUES('19ae30c3-e38d-4237-ad0f-62043ad22157','tcp/443','','shop',0,1,0,'tcp','443','in',NULL,38,38,'{"made":true,"given":["direction","port_range","protocol"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "policy_classifiers" VALUES('76ae49bf-0286-49d0-85fe-a4e60ddea1b1','tcp/5432','','shop',0,1,0,'tcp','5432','in',NULL,39,39,'{"made":true,"given":["direction","port_range","protocol"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "policy_classifiers" VALUES('0625cf09-335b-49a4-a76e-4ec109f69087','tcp/80','','shop',0,1,0,'tcp','80','in',NULL,40,40,'{"made":true,"given":["direction","port_range","protocol"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE TABLE policy_rule_policy_actions (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_rule_policy_actions PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_rule_policy_actions_source_id FOREIGN KEY(source_id) REFERENCES policy_rules (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_rule_policy_actions_target_id FOREIGN KEY(target_id) REFERENCES policy_actions (id)
);
INSERT INTO "policy_rule_policy_actions" VALUES('524ea354-c7e4-4949-be38-956816750356',0,'6f670a24-9a57-4c08-9663-be91452bb703');
INSERT INTO "policy_rule_policy_actions" VALUES('996cfcd7-153a-4b2e-a228-be694caa4a62',0,'6f670a24-9a57-4c08-9663-be91452bb703');
INSERT INTO "policy_rule_policy_actions" VALUES('271a8083-b66a-4930-ba60-77d0a042cdb6',0,'6f670a24-9a57-4c08-9663-be91452bb703');
INSERT INTO "policy_rule_policy_actions" VALUES('f75b682a-8f9f-4f29-9d4f-f540e2176d3e',0,'1d534331-d7fa-464b-9d6d-09cec69aadf2');
INSERT INTO "policy_rule_policy_actions" VALUES('7dfccc14-550d-4fa7-adef-ee993d4bfbab',0,'1d534331-d7fa-464b-9d6d-09cec69aadf2');
INSERT INTO "policy_rule_policy_actions" VALUES('b63bd035-5f13-4825-bedb-927022d3604a',0,'1d534331-d7fa-464b-9d6d-09cec69aadf2');
CREATE TABLE policy_rule_set_child_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_rule_set_child_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_rule_set_child_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES policy_rule_sets (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_rule_set_child_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "policy_rule_set_child_rule_sets" VALUES('1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a',0,'5d06ea7e-856a-4e61-ad39-391d104bb6d6');
CREATE TABLE policy_rule_set_policy_rules (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_rule_set_policy_rules PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_rule_set_policy_rules_source_id FOREIGN KEY(source_id) REFERENCES policy_rule_sets (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_rule_set_policy_rules_target_id FOREIGN KEY(target_id) REFERENCES policy_rules (id)
);
INSERT INTO "policy_rule_set_policy_rules" VALUES('5d06ea7e-856a-4e61-ad39-391d104bb6d6',0,'524ea354-c7e4-4949-be38-956816750356');
INSERT INTO "policy_rule_set_policy_rules" VALUES('5d06ea7e-856a-4e61-ad39-391d104bb6d6',1,'996cfcd7-153a-4b2e-a228-be694caa4a62');
INSERT INTO "policy_rule_set_policy_rules" VALUES('5d06ea7e-856a-4e61-ad39-391d104bb6d6',2,'271a8083-b66a-4930-ba60-77d0a042cdb6');
INSERT INTO "policy_rule_set_policy_rules" VALUES('c1282171-13b7-4b42-89f7-0369414c120f',0,'996cfcd7-153a-4b2e-a228-be694caa4a62');
INSERT INTO "policy_rule_set_policy_rules" VALUES('1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a',0,'524ea354-c7e4-4949-be38-956816750356');
INSERT INTO "policy_rule_set_policy_rules" VALUES('1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a',1,'996cfcd7-153a-4b2e-a228-be694caa4a62');
INSERT INTO "policy_rule_set_policy_rules" VALUES('a6c11484-9f59-4f32-bd38-643b58ce7b19',0,'b63bd035-5f13-4825-bedb-927022d3604a');
INSERT INTO "policy_rule_set_policy_rules" VALUES('0c2d95da-638d-4a67-8725-269c32b7a24f',0,'7dfccc14-550d-4fa7-adef-ee993d4bfbab');
INSERT INTO "policy_rule_set_policy_rules" VALUES('4e265877-da6f-454a-94ab-1a9c1374bf3f',0,'f75b682a-8f9f-4f29-9d4f-f540e2176d3e');
CREATE TABLE policy_rule_sets (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_policy_rule_sets PRIMARY KEY (id)
);
INSERT INTO "policy_rule_sets" VALUES('5d06ea7e-856a-4e61-ad39-391d104bb6d6','admin','','lab',0,1,0,NULL,17,17,'{"made":true,"given":["policy_rules"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_rule_sets" VALUES('c1282171-13b7-4b42-89f7-0369414c120f','login','','lab',0,1,0,NULL,18,18,'{"made":true,"given":["policy_rules"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_rule_sets" VALUES('1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a','approved','','lab',0,1,0,NULL,19,19,'{"made":true,"given":["child_policy_rule_sets","policy_rules"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_rule_sets" VALUES('a6c11484-9f59-4f32-bd38-643b58ce7b19','http','','shop',0,1,0,NULL,45,45,'{"made":true,"given":["policy_rules"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "policy_rule_sets" VALUES('0c2d95da-638d-4a67-8725-269c32b7a24f','sql','','shop',0,1,0,NULL,46,46,'{"made":true,"given":["policy_rules"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "policy_rule_sets" VALUES('4e265877-da6f-454a-94ab-1a9c1374bf3f','updates','','shop',0,1,0,NULL,47,47,'{"made":true,"given":["policy_rules"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE TABLE policy_rules (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	policy_classifier_id VARCHAR(36) NOT NULL, 
	enabled BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_policy_rules PRIMARY KEY (id), 
	CONSTRAINT fk_policy_rules_policy_classifier_id FOREIGN KEY(policy_classifier_id) REFERENCES policy_classifiers (id)
);
INSERT INTO "policy_rules" VALUES('524ea354-c7e4-4949-be38-956816750356','ping','','lab',0,1,0,'bdc3f618-0243-40ab-a5c3-42e16fb786b0',1,NULL,14,14,'{"made":true,"given":["policy_actions","policy_classifier_id"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_rules" VALUES('996cfcd7-153a-4b2e-a228-be694caa4a62','ssh','','lab',0,1,0,'3f1761f0-1428-43a9-9191-4641b4974697',1,NULL,15,15,'{"made":true,"given":["policy_actions","policy_classifier_id"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_rules" VALUES('271a8083-b66a-4930-ba60-77d0a042cdb6','telnet','','lab',0,1,0,'2b44bcbf-eb1d-4811-9a51-df6bccac8c5f',1,NULL,16,16,'{"made":true,"given":["policy_actions","policy_classifier_id"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "policy_rules" VALUES('f75b682a-8f9f-4f29-9d4f-f540e2176d3e','tcp/443','','shop',0,1,0,'19ae30c3-e38d-4237-ad0f-62043ad22157',1,NULL,42,42,'{"made":true,"given":["enabled","policy_actions","policy_classifier_id"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "policy_rules" VALUES('7dfccc14-550d-4fa7-adef-ee993d4bfbab','tcp/5432','','shop',0,1,0,'76ae49bf-0286-49d0-85fe-a4e60ddea1b1',1,NULL,43,43,'{"made":true,"given":["enabled","policy_actions","policy_classifier_id"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "policy_rules" VALUES('b63bd035-5f13-4825-bedb-927022d3604a','tcp/80','','shop',0,1,0,'0625cf09-335b-49a4-a76e-4ec109f69087',1,NULL,44,44,'{"made":true,"given":["enabled","policy_actions","policy_classifier_id"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE TABLE policy_target_group_consumed_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_target_group_consumed_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_target_group_consumed_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES policy_target_groups (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_target_group_consumed_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "policy_target_group_consumed_rule_sets" VALUES('0b8e5e97-346d-4e28-a4a8-b9409544fe07',0,'5d06ea7e-856a-4e61-ad39-391d104bb6d6');
INSERT INTO "policy_target_group_consumed_rule_sets" VALUES('9fc19d50-9716-4a62-8922-69f5b3f1cd6a',0,'0c2d95da-638d-4a67-8725-269c32b7a24f');
INSERT INTO "policy_target_group_consumed_rule_sets" VALUES('9fc19d50-9716-4a62-8922-69f5b3f1cd6a',1,'4e265877-da6f-454a-94ab-1a9c1374bf3f');
CREATE TABLE policy_target_group_provided_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_target_group_provided_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_target_group_provided_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES policy_target_groups (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_target_group_provided_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "policy_target_group_provided_rule_sets" VALUES('0b8e5e97-346d-4e28-a4a8-b9409544fe07',0,'c1282171-13b7-4b42-89f7-0369414c120f');
INSERT INTO "policy_target_group_provided_rule_sets" VALUES('6deb26a5-6e56-4797-a22a-28c8d8c72a73',0,'5d06ea7e-856a-4e61-ad39-391d104bb6d6');
INSERT INTO "policy_target_group_provided_rule_sets" VALUES('c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24',0,'0c2d95da-638d-4a67-8725-269c32b7a24f');
INSERT INTO "policy_target_group_provided_rule_sets" VALUES('9fc19d50-9716-4a62-8922-69f5b3f1cd6a',0,'a6c11484-9f59-4f32-bd38-643b58ce7b19');
CREATE TABLE policy_target_group_subnets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_target_group_subnets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_target_group_subnets_source_id FOREIGN KEY(source_id) REFERENCES policy_target_groups (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_target_group_subnets_target_id FOREIGN KEY(target_id) REFERENCES subnets (id)
);
INSERT INTO "policy_target_group_subnets" VALUES('0b8e5e97-346d-4e28-a4a8-b9409544fe07',0,'1af76cda-1c15-4595-a5db-9d420fdef368');
INSERT INTO "policy_target_group_subnets" VALUES('6deb26a5-6e56-4797-a22a-28c8d8c72a73',0,'65cedc31-4b01-4920-8a45-fefb4d94a634');
INSERT INTO "policy_target_group_subnets" VALUES('c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24',0,'524be915-0ee3-4d15-b007-05be9353c3ba');
INSERT INTO "policy_target_group_subnets" VALUES('4a3f5eba-f315-46d3-bb55-8413de820161',0,'81083fbe-7ebf-47ba-9ece-a71302c980e2');
INSERT INTO "policy_target_group_subnets" VALUES('9fc19d50-9716-4a62-8922-69f5b3f1cd6a',0,'70ff1520-3a34-4f84-b561-91b51e5b3a95');
CREATE TABLE policy_target_groups (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	shared BOOLEAN NOT NULL, 
	l2_policy_id VARCHAR(36), 
	network_service_policy_id VARCHAR(36), 
	application_policy_group_id VARCHAR(36), 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), intra_ptg_allow BOOLEAN DEFAULT 1 NOT NULL, extension_values TEXT, enforcement VARCHAR(32) DEFAULT 'enforce' NOT NULL, 
	CONSTRAINT pk_policy_target_groups PRIMARY KEY (id), 
	CONSTRAINT fk_policy_target_groups_l2_policy_id FOREIGN KEY(l2_policy_id) REFERENCES l2_policies (id), 
	CONSTRAINT fk_policy_target_groups_network_service_policy_id FOREIGN KEY(network_service_policy_id) REFERENCES network_service_policies (id), 
	CONSTRAINT fk_policy_target_groups_application_policy_group_id FOREIGN KEY(application_policy_group_id) REFERENCES application_policy_groups (id)
);
INSERT INTO "policy_target_groups" VALUES('0b8e5e97-346d-4e28-a4a8-b9409544fe07','bastion','','lab',0,1,0,'0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8','c6a98b66-5324-43c2-8a1f-6aa022292720',NULL,NULL,23,23,'{"made":true,"given":["consumed_policy_rule_sets","l2_policy_id","network_service_policy_id","provided_policy_rule_sets"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',1,NULL,'enforce');
INSERT INTO "policy_target_groups" VALUES('6deb26a5-6e56-4797-a22a-28c8d8c72a73','workers','','lab',0,1,0,'0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8',NULL,NULL,NULL,26,26,'{"made":true,"given":["l2_policy_id","provided_policy_rule_sets"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',1,NULL,'enforce');
INSERT INTO "policy_target_groups" VALUES('c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24','db','','shop',0,1,0,'5c83ce6e-9b16-4370-8d63-f771931f8fa3',NULL,NULL,NULL,55,55,'{"made":true,"given":["intra_ptg_allow","provided_policy_rule_sets"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',0,'{"qos:kbps":"0","qos:class":"null","qos:exempt":"false","qos:share":"1.0","qos:note":"\"\"","qos:ports":"[]","qos:marks":"{}"}','enforce');
INSERT INTO "policy_target_groups" VALUES('4a3f5eba-f315-46d3-bb55-8413de820161','legacy','','shop',0,1,0,'755f1998-3c26-4066-8fdd-543a507e8f32',NULL,NULL,NULL,60,60,'{"made":true,"given":["enforcement"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',1,'{"qos:kbps":"0","qos:class":"null","qos:exempt":"false","qos:share":"1.0","qos:note":"\"\"","qos:ports":"[]","qos:marks":"{}"}','audit');
INSERT INTO "policy_target_groups" VALUES('9fc19d50-9716-4a62-8922-69f5b3f1cd6a','web','','shop',0,1,0,'2952e316-e3e5-4749-a934-4a7478caffeb',NULL,NULL,NULL,65,65,'{"made":true,"given":["consumed_policy_rule_sets","provided_policy_rule_sets","qos:kbps","tags"]}','["prod"]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',1,'{"qos:kbps":"800","qos:class":"null","qos:exempt":"false","qos:share":"1.0","qos:note":"\"\"","qos:ports":"[]","qos:marks":"{}"}','enforce');
CREATE TABLE policy_targets (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	policy_target_group_id VARCHAR(36), 
	port_id VARCHAR(36), 
	fixed_ips TEXT NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, published_ports TEXT DEFAULT '[]' NOT NULL, owner VARCHAR(255) DEFAULT '' NOT NULL, 
	CONSTRAINT pk_policy_targets PRIMARY KEY (id), 
	CONSTRAINT fk_policy_targets_policy_target_group_id FOREIGN KEY(policy_target_group_id) REFERENCES policy_target_groups (id), 
	CONSTRAINT fk_policy_targets_port_id FOREIGN KEY(port_id) REFERENCES ports (id)
);
INSERT INTO "policy_targets" VALUES('1bcf38c2-cb65-487b-a117-b5beabfe6b77','bastion-1','','lab',0,1,'0b8e5e97-346d-4e28-a4a8-b9409544fe07','985913c3-0077-4d68-8134-9c94685f4828','[]',NULL,29,29,'{"made":true,"given":["policy_target_group_id"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL,'[]','');
INSERT INTO "policy_targets" VALUES('b12bc297-cce4-412d-a7b4-26b0dc8fe2dc','worker-1','first worker','lab',0,1,'6deb26a5-6e56-4797-a22a-28c8d8c72a73','9c986c24-3b7d-48b1-a098-59b1524533d2','[]',NULL,31,31,'{"made":true,"given":["description","policy_target_group_id"]}','[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL,'[]','');
INSERT INTO "policy_targets" VALUES('c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f','db-1','','shop',0,1,'c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24','4dc06646-fb92-43f0-9d2c-07b7c5fab04c','[]',NULL,67,67,'{"made":true,"given":["policy_target_group_id"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL,'[]','');
INSERT INTO "policy_targets" VALUES('ae7a27d9-8e03-4188-9906-f2d316e95904','legacy-1','','shop',0,1,'4a3f5eba-f315-46d3-bb55-8413de820161','9680c8a2-c518-4401-bc2c-cc5ce1c88b52','[]',NULL,69,69,'{"made":true,"given":["policy_target_group_id"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL,'[]','');
INSERT INTO "policy_targets" VALUES('39345a9f-7c03-432d-89e8-8584f5ce2281','web-1','','shop',0,1,'9fc19d50-9716-4a62-8922-69f5b3f1cd6a','219a0468-f9ac-40f3-81f9-c157f56ea401','[]',NULL,71,71,'{"made":true,"given":["policy_target_group_id","published_ports"]}','[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL,'["8080:80"]','');
INSERT INTO "policy_targets" VALUES('cc07811a-e5b0-4eae-8d78-9e9927bc6a42','box','','shop',0,1,'9fc19d50-9716-4a62-8922-69f5b3f1cd6a','4df046e4-2ec5-4485-a039-ec12ba74d084','[]',NULL,78,78,NULL,'[]','2026-12-31T12:14:48Z','2026-12-31T12:14:48Z',NULL,'[]','docker:e1');
CREATE TABLE port_fixed_ips (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	ip_address VARCHAR(64), 
	CONSTRAINT pk_port_fixed_ips PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_port_fixed_ips_source_id FOREIGN KEY(source_id) REFERENCES ports (id) ON DELETE CASCADE, 
	CONSTRAINT fk_port_fixed_ips_target_id FOREIGN KEY(target_id) REFERENCES subnets (id)
);
INSERT INTO "port_fixed_ips" VALUES('a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3',0,'bf06e768-c0c2-4928-a179-f2d3754f02e0','198.51.100.10');
INSERT INTO "port_fixed_ips" VALUES('d609ece2-c0b5-412a-b6b2-028415540ff9',0,'1af76cda-1c15-4595-a5db-9d420fdef368','10.20.0.1');
INSERT INTO "port_fixed_ips" VALUES('f71f3605-4588-4c6d-9b53-fbaf55f082a8',0,'65cedc31-4b01-4920-8a45-fefb4d94a634','10.20.0.65');
INSERT INTO "port_fixed_ips" VALUES('985913c3-0077-4d68-8134-9c94685f4828',0,'1af76cda-1c15-4595-a5db-9d420fdef368','10.20.0.2');
INSERT INTO "port_fixed_ips" VALUES('9c986c24-3b7d-48b1-a098-59b1524533d2',0,'65cedc31-4b01-4920-8a45-fefb4d94a634','10.20.0.66');
INSERT INTO "port_fixed_ips" VALUES('8f81419a-f045-4e7c-9ee6-e17213402cf8',0,'7c352796-12bc-4b3c-bdc8-5803622c56c1','100.96.0.2');
INSERT INTO "port_fixed_ips" VALUES('7f01c631-20c8-4a7d-b6de-9865efd9bdbf',0,'524be915-0ee3-4d15-b007-05be9353c3ba','10.0.0.1');
INSERT INTO "port_fixed_ips" VALUES('7a6c71d4-8748-40cc-8ec1-de74681b04ab',0,'81083fbe-7ebf-47ba-9ece-a71302c980e2','10.0.1.1');
INSERT INTO "port_fixed_ips" VALUES('9c9693f7-55c2-480f-a8f8-9f5a5db291c3',0,'70ff1520-3a34-4f84-b561-91b51e5b3a95','10.0.2.1');
INSERT INTO "port_fixed_ips" VALUES('4dc06646-fb92-43f0-9d2c-07b7c5fab04c',0,'524be915-0ee3-4d15-b007-05be9353c3ba','10.0.0.2');
INSERT INTO "port_fixed_ips" VALUES('9680c8a2-c518-4401-bc2c-cc5ce1c88b52',0,'81083fbe-7ebf-47ba-9ece-a71302c980e2','10.0.1.2');
INSERT INTO "port_fixed_ips" VALUES('219a0468-f9ac-40f3-81f9-c157f56ea401',0,'70ff1520-3a34-4f84-b561-91b51e5b3a95','10.0.2.2');
INSERT INTO "port_fixed_ips" VALUES('4df046e4-2ec5-4485-a039-ec12ba74d084',0,'70ff1520-3a34-4f84-b561-91b51e5b3a95','10.0.2.3');
CREATE TABLE ports (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	network_id VARCHAR(36) NOT NULL, 
	mac_address VARCHAR(64), 
	admin_state_up BOOLEAN NOT NULL, 
	device_id VARCHAR(255) NOT NULL, 
	device_owner VARCHAR(255) NOT NULL, 
	plugged BOOLEAN NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_ports PRIMARY KEY (id), 
	CONSTRAINT uq_ports_network_id_mac_address UNIQUE (network_id, mac_address), 
	CONSTRAINT fk_ports_network_id FOREIGN KEY(network_id) REFERENCES networks (id)
);
INSERT INTO "ports" VALUES('a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3','gw_lab','','lab',1,1,'cdd5d21f-c487-46f0-8be7-6f709bc29448','fa:16:3e:3a:6d:11',1,'90b15c49-8693-4eec-9c88-638aa986fe01','network:router_gateway',0,'90598413-979c-4ad7-b193-1e020b0ad504',6,6,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "ports" VALUES('d609ece2-c0b5-412a-b6b2-028415540ff9','if_bastion','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:f9:d9:83',1,'90b15c49-8693-4eec-9c88-638aa986fe01','network:router_interface',0,'0b8e5e97-346d-4e28-a4a8-b9409544fe07',22,22,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "ports" VALUES('f71f3605-4588-4c6d-9b53-fbaf55f082a8','if_workers','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:67:dd:93',1,'90b15c49-8693-4eec-9c88-638aa986fe01','network:router_interface',0,'6deb26a5-6e56-4797-a22a-28c8d8c72a73',25,25,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "ports" VALUES('985913c3-0077-4d68-8134-9c94685f4828','pt_bastion-1','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:04:27:96',1,'1bcf38c2-cb65-487b-a117-b5beabfe6b77','gbp:policy_target',0,'1bcf38c2-cb65-487b-a117-b5beabfe6b77',27,27,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "ports" VALUES('9c986c24-3b7d-48b1-a098-59b1524533d2','pt_worker-1','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:4c:d2:90',1,'b12bc297-cce4-412d-a7b4-26b0dc8fe2dc','gbp:policy_target',0,'b12bc297-cce4-412d-a7b4-26b0dc8fe2dc',30,30,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "ports" VALUES('8f81419a-f045-4e7c-9ee6-e17213402cf8','gw_default','','shop',1,1,'faf73d79-0eee-41ad-b6c0-93f3f2508e8c','fa:16:3e:3d:69:18',1,'d4bf5582-cf6c-4992-b5a0-b854ddebe931','network:router_gateway',0,'5275257d-ad54-47d1-b5c0-f5ae6508360f',49,49,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('7f01c631-20c8-4a7d-b6de-9865efd9bdbf','if_db','','shop',1,1,'2c904adf-f7df-42e6-9f52-5aa0c708ebb8','fa:16:3e:0d:b9:6a',1,'d4bf5582-cf6c-4992-b5a0-b854ddebe931','network:router_interface',0,'c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24',54,54,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('7a6c71d4-8748-40cc-8ec1-de74681b04ab','if_legacy','','shop',1,1,'4195ef7e-5e3c-418e-8ccd-1941a69ad0f4','fa:16:3e:5c:0b:0f',1,'d4bf5582-cf6c-4992-b5a0-b854ddebe931','network:router_interface',0,'4a3f5eba-f315-46d3-bb55-8413de820161',59,59,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('9c9693f7-55c2-480f-a8f8-9f5a5db291c3','if_web','','shop',1,1,'925c06b1-6d9c-4d81-995a-8b339cf0b412','fa:16:3e:91:5f:af',1,'d4bf5582-cf6c-4992-b5a0-b854ddebe931','network:router_interface',0,'9fc19d50-9716-4a62-8922-69f5b3f1cd6a',64,64,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('4dc06646-fb92-43f0-9d2c-07b7c5fab04c','pt_db-1','','shop',1,1,'2c904adf-f7df-42e6-9f52-5aa0c708ebb8','fa:16:3e:d3:05:3d',1,'c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f','gbp:policy_target',0,'c23bbe54-de3e-4bd3-a0bd-fafa78b98d1f',66,66,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('9680c8a2-c518-4401-bc2c-cc5ce1c88b52','pt_legacy-1','','shop',1,1,'4195ef7e-5e3c-418e-8ccd-1941a69ad0f4','fa:16:3e:dc:5c:79',1,'ae7a27d9-8e03-4188-9906-f2d316e95904','gbp:policy_target',0,'ae7a27d9-8e03-4188-9906-f2d316e95904',68,68,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('219a0468-f9ac-40f3-81f9-c157f56ea401','pt_web-1','','shop',1,1,'925c06b1-6d9c-4d81-995a-8b339cf0b412','fa:16:3e:f6:21:fb',1,'39345a9f-7c03-432d-89e8-8584f5ce2281','gbp:policy_target',0,'39345a9f-7c03-432d-89e8-8584f5ce2281',70,70,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z','{"qos:burst":"0"}');
INSERT INTO "ports" VALUES('4df046e4-2ec5-4485-a039-ec12ba74d084','pt_box','','shop',1,1,'925c06b1-6d9c-4d81-995a-8b339cf0b412','fa:16:3e:08:9c:ba',1,'cc07811a-e5b0-4eae-8d78-9e9927bc6a42','gbp:policy_target',0,'cc07811a-e5b0-4eae-8d78-9e9927bc6a42',77,77,NULL,'[]','2026-12-31T12:14:48Z','2026-12-31T12:14:48Z','{"qos:burst":"0"}');
CREATE TABLE pulses (
	name VARCHAR(255) NOT NULL, 
	at DOUBLE NOT NULL, 
	CONSTRAINT pk_pulses PRIMARY KEY (name)
);
INSERT INTO "pulses" VALUES('agent-checked',1.79871928835737371439e+09);
CREATE TABLE retired_drivers (
	driver VARCHAR(128) NOT NULL, 
	CONSTRAINT pk_retired_drivers PRIMARY KEY (driver)
);
INSERT INTO "retired_drivers" VALUES('former');
CREATE TABLE routers (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	routes TEXT NOT NULL, 
	external_gateways TEXT NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_routers PRIMARY KEY (id)
);
INSERT INTO "routers" VALUES('90b15c49-8693-4eec-9c88-638aa986fe01','l3p_lab','','lab',1,1,'[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}]','[{"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","enable_snat":true,"external_fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}]}]','90598413-979c-4ad7-b193-1e020b0ad504',5,5,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "routers" VALUES('df26e0cc-484c-475b-9b74-5f7885cf1ca1','held','','lab',0,1,'[]','[]',NULL,34,34,NULL,'[]','2026-12-25T08:11:57Z','2026-12-25T08:11:57Z',NULL);
INSERT INTO "routers" VALUES('d4bf5582-cf6c-4992-b5a0-b854ddebe931','l3p_default','','shop',1,1,'[{"destination":"0.0.0.0/0","nexthop":"100.96.0.1"}]','[{"network_id":"faf73d79-0eee-41ad-b6c0-93f3f2508e8c","enable_snat":true,"external_fixed_ips":[{"subnet_id":"7c352796-12bc-4b3c-bdc8-5803622c56c1","ip_address":"100.96.0.2"}]}]','5275257d-ad54-47d1-b5c0-f5ae6508360f',48,48,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE TABLE state (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	trimmed_to BIGINT NOT NULL, file VARCHAR(255), 
	CONSTRAINT pk_state PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,6,78,0,'2598767@1798719283.638362349');
CREATE TABLE subnets (
	id VARCHAR(36) NOT NULL, 
	name VARCHAR(128) NOT NULL, 
	description VARCHAR(255) NOT NULL, 
	project_id VARCHAR(255) NOT NULL, 
	implicit BOOLEAN NOT NULL, 
	revision_number INTEGER NOT NULL, 
	network_id VARCHAR(36) NOT NULL, 
	cidr VARCHAR(64), 
	ip_version INTEGER NOT NULL, 
	gateway_ip VARCHAR(64), 
	allocation_pools TEXT NOT NULL, 
	enable_dhcp BOOLEAN NOT NULL, 
	dns_nameservers TEXT NOT NULL, 
	host_routes TEXT NOT NULL, 
	made_for VARCHAR(36), 
	first_change BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	applied TEXT, tags TEXT DEFAULT '[]' NOT NULL, created_at VARCHAR(32), updated_at VARCHAR(32), extension_values TEXT, 
	CONSTRAINT pk_subnets PRIMARY KEY (id), 
	CONSTRAINT fk_subnets_network_id FOREIGN KEY(network_id) REFERENCES networks (id)
);
INSERT INTO "subnets" VALUES('bf06e768-c0c2-4928-a179-f2d3754f02e0','es_uplink','','lab',1,1,'cdd5d21f-c487-46f0-8be7-6f709bc29448','198.51.100.0/24',4,'198.51.100.1','[{"start":"198.51.100.2","end":"198.51.100.254"}]',0,'[]','[]','340f6169-c1ee-4aa4-9cbc-dd83b70fbe84',2,2,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "subnets" VALUES('1af76cda-1c15-4595-a5db-9d420fdef368','ptg_bastion','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','10.20.0.0/26',4,'10.20.0.1','[{"start":"10.20.0.2","end":"10.20.0.62"}]',1,'[]','[]','0b8e5e97-346d-4e28-a4a8-b9409544fe07',21,21,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "subnets" VALUES('65cedc31-4b01-4920-8a45-fefb4d94a634','ptg_workers','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','10.20.0.64/26',4,'10.20.0.65','[{"start":"10.20.0.66","end":"10.20.0.126"}]',1,'[]','[]','6deb26a5-6e56-4797-a22a-28c8d8c72a73',24,24,NULL,'[]','2026-12-25T08:11:56Z','2026-12-25T08:11:56Z',NULL);
INSERT INTO "subnets" VALUES('7c352796-12bc-4b3c-bdc8-5803622c56c1','es_default','','shop',1,1,'faf73d79-0eee-41ad-b6c0-93f3f2508e8c','100.96.0.0/24',4,'100.96.0.1','[{"start":"100.96.0.2","end":"100.96.0.254"}]',0,'[]','[]','1acc922c-97d5-410d-ab5a-77d84c5ec126',36,36,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "subnets" VALUES('524be915-0ee3-4d15-b007-05be9353c3ba','ptg_db','','shop',1,1,'2c904adf-f7df-42e6-9f52-5aa0c708ebb8','10.0.0.0/24',4,'10.0.0.1','[{"start":"10.0.0.2","end":"10.0.0.254"}]',1,'[]','[]','c62c6f5b-12ab-4ffd-93e8-f012bf1f2a24',53,53,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "subnets" VALUES('81083fbe-7ebf-47ba-9ece-a71302c980e2','ptg_legacy','','shop',1,1,'4195ef7e-5e3c-418e-8ccd-1941a69ad0f4','10.0.1.0/24',4,'10.0.1.1','[{"start":"10.0.1.2","end":"10.0.1.254"}]',1,'[]','[]','4a3f5eba-f315-46d3-bb55-8413de820161',58,58,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
INSERT INTO "subnets" VALUES('70ff1520-3a34-4f84-b561-91b51e5b3a95','ptg_web','','shop',1,1,'925c06b1-6d9c-4d81-995a-8b339cf0b412','10.0.2.0/24',4,'10.0.2.1','[{"start":"10.0.2.2","end":"10.0.2.254"}]',1,'[]','[]','9fc19d50-9716-4a62-8922-69f5b3f1cd6a',63,63,NULL,'[]','2026-12-31T12:14:46Z','2026-12-31T12:14:46Z',NULL);
CREATE INDEX ix_networks_project_id ON networks (project_id);
CREATE INDEX ix_networks_made_for ON networks (made_for);
CREATE INDEX ix_networks_name_project_id ON networks (name, project_id);
CREATE INDEX ix_networks_first_change ON networks (first_change);
CREATE INDEX ix_routers_first_change ON routers (first_change);
CREATE INDEX ix_routers_made_for ON routers (made_for);
CREATE INDEX ix_routers_project_id ON routers (project_id);
CREATE INDEX ix_routers_name_project_id ON routers (name, project_id);
CREATE INDEX ix_l3_policies_made_for ON l3_policies (made_for);
CREATE INDEX ix_l3_policies_project_id ON l3_policies (project_id);
CREATE INDEX ix_l3_policies_first_change ON l3_policies (first_change);
CREATE INDEX ix_l3_policies_name_project_id ON l3_policies (name, project_id);
CREATE INDEX ix_policy_classifiers_made_for ON policy_classifiers (made_for);
CREATE INDEX ix_policy_classifiers_project_id ON policy_classifiers (project_id);
CREATE INDEX ix_policy_classifiers_name_project_id ON policy_classifiers (name, project_id);
CREATE INDEX ix_policy_classifiers_first_change ON policy_classifiers (first_change);
CREATE INDEX ix_policy_actions_made_for ON policy_actions (made_for);
CREATE INDEX ix_policy_actions_project_id ON policy_actions (project_id);
CREATE INDEX ix_policy_actions_first_change ON policy_actions (first_change);
CREATE INDEX ix_policy_actions_name_project_id ON policy_actions (name, project_id);
CREATE INDEX ix_policy_rule_sets_project_id ON policy_rule_sets (project_id);
CREATE INDEX ix_policy_rule_sets_made_for ON policy_rule_sets (made_for);
CREATE INDEX ix_policy_rule_sets_first_change ON policy_rule_sets (first_change);
CREATE INDEX ix_policy_rule_sets_name_project_id ON policy_rule_sets (name, project_id);
CREATE INDEX ix_network_service_policies_first_change ON network_service_policies (first_change);
CREATE INDEX ix_network_service_policies_project_id ON network_service_policies (project_id);
CREATE INDEX ix_network_service_policies_made_for ON network_service_policies (made_for);
CREATE INDEX ix_network_service_policies_name_project_id ON network_service_policies (name, project_id);
CREATE INDEX ix_application_policy_groups_first_change ON application_policy_groups (first_change);
CREATE INDEX ix_application_policy_groups_name_project_id ON application_policy_groups (name, project_id);
CREATE INDEX ix_application_policy_groups_project_id ON application_policy_groups (project_id);
CREATE INDEX ix_application_policy_groups_made_for ON application_policy_groups (made_for);
CREATE INDEX ix_external_policies_made_for ON external_policies (made_for);
CREATE INDEX ix_external_policies_project_id ON external_policies (project_id);
CREATE INDEX ix_external_policies_first_change ON external_policies (first_change);
CREATE INDEX ix_external_policies_name_project_id ON external_policies (name, project_id);
CREATE INDEX ix_changes_resource_id ON changes (resource_id);
CREATE INDEX ix_held_changes_resource_id ON held_changes (resource_id);
CREATE INDEX ix_subnets_name_project_id ON subnets (name, project_id);
CREATE INDEX ix_subnets_project_id ON subnets (project_id);
CREATE INDEX ix_subnets_made_for ON subnets (made_for);
CREATE INDEX ix_subnets_first_change ON subnets (first_change);
CREATE INDEX ix_subnets_network_id ON subnets (network_id);
CREATE INDEX ix_ports_device_id ON ports (device_id);
CREATE INDEX ix_ports_name_project_id ON ports (name, project_id);
CREATE INDEX ix_ports_first_change ON ports (first_change);
CREATE INDEX ix_ports_project_id ON ports (project_id);
CREATE INDEX ix_ports_network_id ON ports (network_id);
CREATE INDEX ix_ports_made_for ON ports (made_for);
CREATE INDEX ix_l2_policies_first_change ON l2_policies (first_change);
CREATE INDEX ix_l2_policies_made_for ON l2_policies (made_for);
CREATE UNIQUE INDEX ix_l2_policies_network_id ON l2_policies (network_id);
CREATE INDEX ix_l2_policies_name_project_id ON l2_policies (name, project_id);
CREATE INDEX ix_l2_policies_project_id ON l2_policies (project_id);
CREATE INDEX ix_l2_policies_l3_policy_id ON l2_policies (l3_policy_id);
CREATE INDEX ix_policy_rules_made_for ON policy_rules (made_for);
CREATE INDEX ix_policy_rules_project_id ON policy_rules (project_id);
CREATE INDEX ix_policy_rules_first_change ON policy_rules (first_change);
CREATE INDEX ix_policy_rules_policy_classifier_id ON policy_rules (policy_classifier_id);
CREATE INDEX ix_policy_rules_name_project_id ON policy_rules (name, project_id);
CREATE UNIQUE INDEX ix_l3_policy_routers_target_id ON l3_policy_routers (target_id);
CREATE UNIQUE INDEX ix_policy_rule_set_child_rule_sets_target_id ON policy_rule_set_child_rule_sets (target_id);
CREATE INDEX ix_external_policy_provided_rule_sets_target_id ON external_policy_provided_rule_sets (target_id);
CREATE INDEX ix_external_policy_consumed_rule_sets_target_id ON external_policy_consumed_rule_sets (target_id);
CREATE INDEX ix_floatingips_made_for ON floatingips (made_for);
CREATE INDEX ix_floatingips_floating_network_id ON floatingips (floating_network_id);
CREATE INDEX ix_floatingips_port_id ON floatingips (port_id);
CREATE INDEX ix_floatingips_subnet_id ON floatingips (subnet_id);
CREATE INDEX ix_floatingips_first_change ON floatingips (first_change);
CREATE INDEX ix_floatingips_name_project_id ON floatingips (name, project_id);
CREATE INDEX ix_floatingips_router_id ON floatingips (router_id);
CREATE INDEX ix_floatingips_project_id ON floatingips (project_id);
CREATE INDEX ix_external_segments_made_for ON external_segments (made_for);
CREATE INDEX ix_external_segments_name_project_id ON external_segments (name, project_id);
CREATE UNIQUE INDEX ix_external_segments_subnet_id ON external_segments (subnet_id);
CREATE INDEX ix_external_segments_project_id ON external_segments (project_id);
CREATE INDEX ix_external_segments_first_change ON external_segments (first_change);
CREATE INDEX ix_policy_target_groups_name_project_id ON policy_target_groups (name, project_id);
CREATE INDEX ix_policy_target_groups_application_policy_group_id ON policy_target_groups (application_policy_group_id);
CREATE INDEX ix_policy_target_groups_l2_policy_id ON policy_target_groups (l2_policy_id);
CREATE INDEX ix_policy_target_groups_project_id ON policy_target_groups (project_id);
CREATE INDEX ix_policy_target_groups_made_for ON policy_target_groups (made_for);
CREATE INDEX ix_policy_target_groups_first_change ON policy_target_groups (first_change);
CREATE INDEX ix_policy_target_groups_network_service_policy_id ON policy_target_groups (network_service_policy_id);
CREATE UNIQUE INDEX ix_port_fixed_ips_target_id_ip_address ON port_fixed_ips (target_id, ip_address);
CREATE INDEX ix_policy_rule_policy_actions_target_id ON policy_rule_policy_actions (target_id);
CREATE INDEX ix_policy_rule_set_policy_rules_target_id ON policy_rule_set_policy_rules (target_id);
CREATE INDEX ix_nat_pools_external_segment_id ON nat_pools (external_segment_id);
CREATE INDEX ix_nat_pools_made_for ON nat_pools (made_for);
CREATE INDEX ix_nat_pools_name_project_id ON nat_pools (name, project_id);
CREATE INDEX ix_nat_pools_first_change ON nat_pools (first_change);
CREATE INDEX ix_nat_pools_project_id ON nat_pools (project_id);
CREATE INDEX ix_nat_pools_subnet_id ON nat_pools (subnet_id);
CREATE INDEX ix_policy_targets_made_for ON policy_targets (made_for);
CREATE INDEX ix_policy_targets_name_project_id ON policy_targets (name, project_id);
CREATE INDEX ix_policy_targets_policy_target_group_id ON policy_targets (policy_target_group_id);
CREATE INDEX ix_policy_targets_first_change ON policy_targets (first_change);
CREATE INDEX ix_policy_targets_project_id ON policy_targets (project_id);
CREATE UNIQUE INDEX ix_policy_targets_port_id ON policy_targets (port_id);
CREATE UNIQUE INDEX ix_l3_policy_external_segments_target_id_ip_address ON l3_policy_external_segments (target_id, ip_address);
CREATE INDEX ix_policy_target_group_provided_rule_sets_target_id ON policy_target_group_provided_rule_sets (target_id);
CREATE INDEX ix_policy_target_group_consumed_rule_sets_target_id ON policy_target_group_consumed_rule_sets (target_id);
CREATE UNIQUE INDEX ix_policy_target_group_subnets_target_id ON policy_target_group_subnets (target_id);
CREATE INDEX ix_external_policy_external_segments_target_id ON external_policy_external_segments (target_id);
CREATE INDEX ix_held_changes_blocked_by ON held_changes (blocked_by);
CREATE INDEX ix_held_changes_driver_retry_at ON held_changes (driver, retry_at);
CREATE INDEX ix_held_links_resource_id_role ON held_links (resource_id, role);
CREATE INDEX ix_guardrails_name_project_id ON guardrails (name, project_id);
CREATE INDEX ix_guardrails_project_id ON guardrails (project_id);
CREATE INDEX ix_guardrails_made_for ON guardrails (made_for);
CREATE INDEX ix_guardrails_first_change ON guardrails (first_change);
CREATE INDEX ix_policy_targets_owner ON policy_targets (owner);
CREATE INDEX ix_flows_project_id ON flows (project_id);
CREATE INDEX ix_flows_bucket ON flows (bucket);
CREATE INDEX ix_flows_last_at ON flows (last_at);
CREATE INDEX ix_flow_losses_project_id ON flow_losses (project_id);
CREATE INDEX ix_flow_losses_bucket ON flow_losses (bucket);
CREATE INDEX ix_flow_losses_last_at ON flow_losses (last_at);
CREATE INDEX ix_flow_uses_project_id ON flow_uses (project_id);
CREATE INDEX ix_flow_uses_bucket ON flow_uses (bucket);
CREATE INDEX ix_flow_uses_last_at ON flow_uses (last_at);
CREATE INDEX ix_flow_watches_project_id ON flow_watches (project_id);
CREATE INDEX ix_flow_watches_bucket ON flow_watches (bucket);
CREATE INDEX ix_flow_watches_last_at ON flow_watches (last_at);
CREATE INDEX ix_flow_counts_project_id ON flow_counts (project_id);
CREATE INDEX ix_flow_counts_bucket ON flow_counts (bucket);
CREATE INDEX ix_flow_counts_last_at ON flow_counts (last_at);
COMMIT;
