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
CREATE TABLE agents (
	host VARCHAR(255) NOT NULL, 
	position BIGINT NOT NULL, 
	errors TEXT NOT NULL, 
	CONSTRAINT pk_agents PRIMARY KEY (host)
);
INSERT INTO "agents" VALUES('host',34,'{}');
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
	applied TEXT, 
	CONSTRAINT pk_application_policy_groups PRIMARY KEY (id)
);
INSERT INTO "application_policy_groups" VALUES('f8b962c8-8ce0-445f-81b1-6357e7968d08','tools 😀','','lab',0,1,0,NULL,33,33,NULL);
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
	request_id VARCHAR(255) NOT NULL, 
	CONSTRAINT pk_changes PRIMARY KEY (id)
);
INSERT INTO "changes" VALUES(1,1,'network','create','cdd5d21f-c487-46f0-8be7-6f709bc29448','[{"id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","name":"es_uplink","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"shared":false,"mtu":1500,"router:external":true,"subnets":[]},null,["name","router:external","shared"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(2,1,'subnet','create','bf06e768-c0c2-4928-a179-f2d3754f02e0','[{"id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","name":"es_uplink","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","cidr":"198.51.100.0/24","ip_version":4,"gateway_ip":"198.51.100.1","allocation_pools":[{"start":"198.51.100.2","end":"198.51.100.254"}],"enable_dhcp":false,"dns_nameservers":[],"host_routes":[]},null,["cidr","enable_dhcp","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(3,1,'external_segment','create','340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','[{"id":"340f6169-c1ee-4aa4-9cbc-dd83b70fbe84","name":"uplink","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"cidr":"198.51.100.0/24","ip_version":4,"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","external_routes":[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}],"port_address_translation":true,"l3_policies":[],"external_policies":[],"nat_pools":[]},null,["cidr","external_routes","name","port_address_translation"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(4,1,'nat_pool','create','0efe28e4-ec0f-4323-9a19-df9837fb167f','[{"id":"0efe28e4-ec0f-4323-9a19-df9837fb167f","name":"public","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"external_segment_id":"340f6169-c1ee-4aa4-9cbc-dd83b70fbe84","ip_pool":"198.51.100.128/28","ip_version":4,"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0"},null,["external_segment_id","ip_pool","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(5,1,'router','create','90b15c49-8693-4eec-9c88-638aa986fe01','[{"id":"90b15c49-8693-4eec-9c88-638aa986fe01","name":"l3p_lab","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"routes":[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}],"external_gateways":[{"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","enable_snat":true,"external_fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}]}],"external_gateway_info":{"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","enable_snat":true,"external_fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}]}},null,["external_gateways","name","routes"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(6,1,'port','create','a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3','[{"id":"a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3","name":"gw_lab","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","mac_address":"fa:16:3e:3a:6d:11","fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}],"admin_state_up":true,"device_id":"90b15c49-8693-4eec-9c88-638aa986fe01","device_owner":"network:router_gateway","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(7,1,'l3_policy','create','90598413-979c-4ad7-b193-1e020b0ad504','[{"id":"90598413-979c-4ad7-b193-1e020b0ad504","name":"lab","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"ip_version":4,"ip_pool":"10.20.0.0/16","subnet_prefix_length":26,"external_segments":{"340f6169-c1ee-4aa4-9cbc-dd83b70fbe84":["198.51.100.10"]},"routers":["90b15c49-8693-4eec-9c88-638aa986fe01"],"l2_policies":[]},null,["external_segments","ip_pool","name","subnet_prefix_length"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(8,1,'network','create','49316b3c-b097-4c46-9fa0-a70a539e11ff','[{"id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","name":"l2p_rack","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"shared":false,"mtu":1500,"router:external":false,"subnets":[]},null,["name","shared"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(9,1,'l2_policy','create','0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8','[{"id":"0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8","name":"rack","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"l3_policy_id":"90598413-979c-4ad7-b193-1e020b0ad504","inject_default_route":true,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","policy_target_groups":[]},null,["l3_policy_id","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(10,1,'policy_classifier','create','bdc3f618-0243-40ab-a5c3-42e16fb786b0','[{"id":"bdc3f618-0243-40ab-a5c3-42e16fb786b0","name":"ping","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"protocol":"icmp","port_range":null,"direction":"bi","policy_rules":[]},null,["direction","name","protocol"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(11,1,'policy_classifier','create','3f1761f0-1428-43a9-9191-4641b4974697','[{"id":"3f1761f0-1428-43a9-9191-4641b4974697","name":"ssh","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"protocol":"tcp","port_range":"22","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(12,1,'policy_classifier','create','2b44bcbf-eb1d-4811-9a51-df6bccac8c5f','[{"id":"2b44bcbf-eb1d-4811-9a51-df6bccac8c5f","name":"telnet","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"protocol":"tcp","port_range":"23","direction":"in","policy_rules":[]},null,["direction","name","port_range","protocol"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(13,1,'policy_action','create','6f670a24-9a57-4c08-9663-be91452bb703','[{"id":"6f670a24-9a57-4c08-9663-be91452bb703","name":"permit","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"action_type":"allow","policy_rules":[]},null,["action_type","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(14,1,'policy_rule','create','524ea354-c7e4-4949-be38-956816750356','[{"id":"524ea354-c7e4-4949-be38-956816750356","name":"ping","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_classifier_id":"bdc3f618-0243-40ab-a5c3-42e16fb786b0","policy_actions":["6f670a24-9a57-4c08-9663-be91452bb703"],"enabled":true,"policy_rule_sets":[]},null,["name","policy_actions","policy_classifier_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(15,1,'policy_rule','create','996cfcd7-153a-4b2e-a228-be694caa4a62','[{"id":"996cfcd7-153a-4b2e-a228-be694caa4a62","name":"ssh","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_classifier_id":"3f1761f0-1428-43a9-9191-4641b4974697","policy_actions":["6f670a24-9a57-4c08-9663-be91452bb703"],"enabled":true,"policy_rule_sets":[]},null,["name","policy_actions","policy_classifier_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(16,1,'policy_rule','create','271a8083-b66a-4930-ba60-77d0a042cdb6','[{"id":"271a8083-b66a-4930-ba60-77d0a042cdb6","name":"telnet","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_classifier_id":"2b44bcbf-eb1d-4811-9a51-df6bccac8c5f","policy_actions":["6f670a24-9a57-4c08-9663-be91452bb703"],"enabled":true,"policy_rule_sets":[]},null,["name","policy_actions","policy_classifier_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(17,1,'policy_rule_set','create','5d06ea7e-856a-4e61-ad39-391d104bb6d6','[{"id":"5d06ea7e-856a-4e61-ad39-391d104bb6d6","name":"admin","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_rules":["524ea354-c7e4-4949-be38-956816750356","996cfcd7-153a-4b2e-a228-be694caa4a62","271a8083-b66a-4930-ba60-77d0a042cdb6"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(18,1,'policy_rule_set','create','c1282171-13b7-4b42-89f7-0369414c120f','[{"id":"c1282171-13b7-4b42-89f7-0369414c120f","name":"login","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_rules":["996cfcd7-153a-4b2e-a228-be694caa4a62"],"child_policy_rule_sets":[],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["name","policy_rules"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(19,1,'policy_rule_set','create','1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a','[{"id":"1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a","name":"approved","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_rules":["524ea354-c7e4-4949-be38-956816750356","996cfcd7-153a-4b2e-a228-be694caa4a62"],"child_policy_rule_sets":["5d06ea7e-856a-4e61-ad39-391d104bb6d6"],"parent_id":null,"providing_policy_target_groups":[],"consuming_policy_target_groups":[],"providing_external_policies":[],"consuming_external_policies":[]},null,["child_policy_rule_sets","name","policy_rules"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(20,1,'network_service_policy','create','c6a98b66-5324-43c2-8a1f-6aa022292720','[{"id":"c6a98b66-5324-43c2-8a1f-6aa022292720","name":"reachable","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"network_service_params":[{"type":"ip_pool","name":"public","value":"nat_pool"}],"policy_target_groups":[]},null,["name","network_service_params"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(21,1,'subnet','create','1af76cda-1c15-4595-a5db-9d420fdef368','[{"id":"1af76cda-1c15-4595-a5db-9d420fdef368","name":"ptg_bastion","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","cidr":"10.20.0.0/26","ip_version":4,"gateway_ip":"10.20.0.1","allocation_pools":[{"start":"10.20.0.2","end":"10.20.0.62"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(22,1,'port','create','d609ece2-c0b5-412a-b6b2-028415540ff9','[{"id":"d609ece2-c0b5-412a-b6b2-028415540ff9","name":"if_bastion","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:f9:d9:83","fixed_ips":[{"subnet_id":"1af76cda-1c15-4595-a5db-9d420fdef368","ip_address":"10.20.0.1"}],"admin_state_up":true,"device_id":"90b15c49-8693-4eec-9c88-638aa986fe01","device_owner":"network:router_interface","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(23,1,'policy_target_group','create','0b8e5e97-346d-4e28-a4a8-b9409544fe07','[{"id":"0b8e5e97-346d-4e28-a4a8-b9409544fe07","name":"bastion","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"l2_policy_id":"0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8","provided_policy_rule_sets":["c1282171-13b7-4b42-89f7-0369414c120f"],"consumed_policy_rule_sets":["5d06ea7e-856a-4e61-ad39-391d104bb6d6"],"network_service_policy_id":"c6a98b66-5324-43c2-8a1f-6aa022292720","application_policy_group_id":null,"subnets":["1af76cda-1c15-4595-a5db-9d420fdef368"],"policy_targets":[]},null,["consumed_policy_rule_sets","l2_policy_id","name","network_service_policy_id","provided_policy_rule_sets"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(24,1,'subnet','create','65cedc31-4b01-4920-8a45-fefb4d94a634','[{"id":"65cedc31-4b01-4920-8a45-fefb4d94a634","name":"ptg_workers","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","cidr":"10.20.0.64/26","ip_version":4,"gateway_ip":"10.20.0.65","allocation_pools":[{"start":"10.20.0.66","end":"10.20.0.126"}],"enable_dhcp":true,"dns_nameservers":[],"host_routes":[]},null,["dns_nameservers","ip_version","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(25,1,'port','create','f71f3605-4588-4c6d-9b53-fbaf55f082a8','[{"id":"f71f3605-4588-4c6d-9b53-fbaf55f082a8","name":"if_workers","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:67:dd:93","fixed_ips":[{"subnet_id":"65cedc31-4b01-4920-8a45-fefb4d94a634","ip_address":"10.20.0.65"}],"admin_state_up":true,"device_id":"90b15c49-8693-4eec-9c88-638aa986fe01","device_owner":"network:router_interface","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(26,1,'policy_target_group','create','6deb26a5-6e56-4797-a22a-28c8d8c72a73','[{"id":"6deb26a5-6e56-4797-a22a-28c8d8c72a73","name":"workers","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"l2_policy_id":"0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8","provided_policy_rule_sets":["5d06ea7e-856a-4e61-ad39-391d104bb6d6"],"consumed_policy_rule_sets":[],"network_service_policy_id":null,"application_policy_group_id":null,"subnets":["65cedc31-4b01-4920-8a45-fefb4d94a634"],"policy_targets":[]},null,["l2_policy_id","name","provided_policy_rule_sets"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(27,1,'port','create','985913c3-0077-4d68-8134-9c94685f4828','[{"id":"985913c3-0077-4d68-8134-9c94685f4828","name":"pt_bastion-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:04:27:96","fixed_ips":[{"subnet_id":"1af76cda-1c15-4595-a5db-9d420fdef368","ip_address":"10.20.0.2"}],"admin_state_up":true,"device_id":"1bcf38c2-cb65-487b-a117-b5beabfe6b77","device_owner":"gbp:policy_target","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(28,1,'floatingip','create','be52ba6d-ec25-4a9b-ab00-c058e49743d6','[{"id":"be52ba6d-ec25-4a9b-ab00-c058e49743d6","name":"pt_bastion-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"floating_network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","floating_ip_address":"198.51.100.128","port_id":"985913c3-0077-4d68-8134-9c94685f4828","fixed_ip_address":"10.20.0.2","router_id":"90b15c49-8693-4eec-9c88-638aa986fe01"},null,["floating_ip_address","floating_network_id","name","port_id","project_id","router_id","subnet_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(29,1,'policy_target','create','1bcf38c2-cb65-487b-a117-b5beabfe6b77','[{"id":"1bcf38c2-cb65-487b-a117-b5beabfe6b77","name":"bastion-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"policy_target_group_id":"0b8e5e97-346d-4e28-a4a8-b9409544fe07","port_id":"985913c3-0077-4d68-8134-9c94685f4828","fixed_ips":[]},null,["name","policy_target_group_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(30,1,'port','create','9c986c24-3b7d-48b1-a098-59b1524533d2','[{"id":"9c986c24-3b7d-48b1-a098-59b1524533d2","name":"pt_worker-1","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":true,"revision_number":1,"network_id":"49316b3c-b097-4c46-9fa0-a70a539e11ff","mac_address":"fa:16:3e:4c:d2:90","fixed_ips":[{"subnet_id":"65cedc31-4b01-4920-8a45-fefb4d94a634","ip_address":"10.20.0.66"}],"admin_state_up":true,"device_id":"b12bc297-cce4-412d-a7b4-26b0dc8fe2dc","device_owner":"gbp:policy_target","plugged":false},null,["device_id","device_owner","fixed_ips","name","network_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(31,1,'policy_target','create','b12bc297-cce4-412d-a7b4-26b0dc8fe2dc','[{"id":"b12bc297-cce4-412d-a7b4-26b0dc8fe2dc","name":"worker-1","description":"first worker","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"policy_target_group_id":"6deb26a5-6e56-4797-a22a-28c8d8c72a73","port_id":"9c986c24-3b7d-48b1-a098-59b1524533d2","fixed_ips":[]},null,["description","name","policy_target_group_id"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(32,1,'external_policy','create','607e5e22-d6a8-4c8a-908f-dd581e82fc9b','[{"id":"607e5e22-d6a8-4c8a-908f-dd581e82fc9b","name":"outside","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"external_segments":["340f6169-c1ee-4aa4-9cbc-dd83b70fbe84"],"provided_policy_rule_sets":[],"consumed_policy_rule_sets":["c1282171-13b7-4b42-89f7-0369414c120f"]},null,["consumed_policy_rule_sets","external_segments","name"]]',1.79818631674398326874e+09,'lab','root','req-ea51ccad-4bee-49a7-82f4-92f497ae2e7a');
INSERT INTO "changes" VALUES(33,2,'application_policy_group','create','f8b962c8-8ce0-445f-81b1-6357e7968d08','[{"id":"f8b962c8-8ce0-445f-81b1-6357e7968d08","name":"tools \ud83d\ude00","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"shared":false,"policy_target_groups":[]},null,["name"]]',1.79818631704098439222e+09,'lab','','req-d76310e9-cb8a-406b-a2e2-0e398b5fba49');
INSERT INTO "changes" VALUES(34,3,'router','create','df26e0cc-484c-475b-9b74-5f7885cf1ca1','[{"id":"df26e0cc-484c-475b-9b74-5f7885cf1ca1","name":"held","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"routes":[],"external_gateways":[],"external_gateway_info":null},null,["name"]]',1798186317.05402,'lab','','req-d76310e9-cb8a-406b-a2e2-0e398b5fba49');
CREATE TABLE driver_cursors (
	driver VARCHAR(128) NOT NULL, 
	position BIGINT NOT NULL, 
	claim VARCHAR(36), 
	claim_expires DOUBLE NOT NULL, 
	needs_repair BOOLEAN NOT NULL, 
	CONSTRAINT pk_driver_cursors PRIMARY KEY (driver)
);
INSERT INTO "driver_cursors" VALUES('recorder',34,NULL,1.79818633705900883675e+09,0);
CREATE TABLE driver_data (
	resource_id VARCHAR(36) NOT NULL, 
	driver VARCHAR(128) NOT NULL, 
	data TEXT NOT NULL, 
	CONSTRAINT pk_driver_data PRIMARY KEY (resource_id, driver)
);
INSERT INTO "driver_data" VALUES('df26e0cc-484c-475b-9b74-5f7885cf1ca1','recorder','{"vlan":7}');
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
	applied TEXT, 
	CONSTRAINT pk_external_policies PRIMARY KEY (id)
);
INSERT INTO "external_policies" VALUES('607e5e22-d6a8-4c8a-908f-dd581e82fc9b','outside','','lab',0,1,0,NULL,32,32,'{"made":true,"given":["consumed_policy_rule_sets","external_segments"]}');
CREATE TABLE external_policy_consumed_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_external_policy_consumed_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_external_policy_consumed_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES external_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_external_policy_consumed_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "external_policy_consumed_rule_sets" VALUES('607e5e22-d6a8-4c8a-908f-dd581e82fc9b',0,'c1282171-13b7-4b42-89f7-0369414c120f');
CREATE TABLE external_policy_external_segments (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_external_policy_external_segments PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_external_policy_external_segments_source_id FOREIGN KEY(source_id) REFERENCES external_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_external_policy_external_segments_target_id FOREIGN KEY(target_id) REFERENCES external_segments (id)
);
INSERT INTO "external_policy_external_segments" VALUES('607e5e22-d6a8-4c8a-908f-dd581e82fc9b',0,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84');
CREATE TABLE external_policy_provided_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_external_policy_provided_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_external_policy_provided_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES external_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_external_policy_provided_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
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
	applied TEXT, 
	CONSTRAINT pk_external_segments PRIMARY KEY (id), 
	CONSTRAINT fk_external_segments_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id)
);
INSERT INTO "external_segments" VALUES('340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','uplink','','lab',0,1,0,'198.51.100.0/24',4,'bf06e768-c0c2-4928-a179-f2d3754f02e0','[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}]',1,NULL,3,3,'{"made":true,"given":["cidr","external_routes","port_address_translation"]}');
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
	applied TEXT, 
	CONSTRAINT pk_floatingips PRIMARY KEY (id), 
	CONSTRAINT uq_floatingips_subnet_id_floating_ip_address UNIQUE (subnet_id, floating_ip_address), 
	CONSTRAINT fk_floatingips_floating_network_id FOREIGN KEY(floating_network_id) REFERENCES networks (id), 
	CONSTRAINT fk_floatingips_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id), 
	CONSTRAINT fk_floatingips_port_id FOREIGN KEY(port_id) REFERENCES ports (id), 
	CONSTRAINT fk_floatingips_router_id FOREIGN KEY(router_id) REFERENCES routers (id)
);
INSERT INTO "floatingips" VALUES('be52ba6d-ec25-4a9b-ab00-c058e49743d6','pt_bastion-1','','lab',1,1,'cdd5d21f-c487-46f0-8be7-6f709bc29448','bf06e768-c0c2-4928-a179-f2d3754f02e0','198.51.100.128','985913c3-0077-4d68-8134-9c94685f4828','10.20.0.2','90b15c49-8693-4eec-9c88-638aa986fe01','1bcf38c2-cb65-487b-a117-b5beabfe6b77',28,28,NULL);
CREATE TABLE gbp_lite_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "gbp_lite_version" VALUES('0001');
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
	message VARCHAR(1024) NOT NULL, 
	CONSTRAINT pk_held_changes PRIMARY KEY (driver, id)
);
INSERT INTO "held_changes" VALUES('recorder',34,3,'router','create','df26e0cc-484c-475b-9b74-5f7885cf1ca1','[{"id":"df26e0cc-484c-475b-9b74-5f7885cf1ca1","name":"held","description":"","project_id":"lab","tenant_id":"lab","status":null,"status_details":null,"implicit":false,"revision_number":1,"routes":[],"external_gateways":[],"external_gateway_info":null},null,["name"]]','[]',1,1.79818631805930519108e+09,0,'driver ''recorder'' must wait in create_router_postcommit: the backend is down');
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
	applied TEXT, 
	CONSTRAINT pk_l2_policies PRIMARY KEY (id), 
	CONSTRAINT fk_l2_policies_l3_policy_id FOREIGN KEY(l3_policy_id) REFERENCES l3_policies (id), 
	CONSTRAINT fk_l2_policies_network_id FOREIGN KEY(network_id) REFERENCES networks (id)
);
INSERT INTO "l2_policies" VALUES('0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8','rack','','lab',0,1,0,'90598413-979c-4ad7-b193-1e020b0ad504',1,'49316b3c-b097-4c46-9fa0-a70a539e11ff',NULL,9,9,'{"made":true,"given":["l3_policy_id"]}');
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
	applied TEXT, 
	CONSTRAINT pk_l3_policies PRIMARY KEY (id)
);
INSERT INTO "l3_policies" VALUES('90598413-979c-4ad7-b193-1e020b0ad504','lab','','lab',0,1,0,4,'10.20.0.0/16',26,NULL,7,7,'{"made":true,"given":["external_segments","ip_pool","subnet_prefix_length"]}');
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
CREATE TABLE l3_policy_routers (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_l3_policy_routers PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_l3_policy_routers_source_id FOREIGN KEY(source_id) REFERENCES l3_policies (id) ON DELETE CASCADE, 
	CONSTRAINT fk_l3_policy_routers_target_id FOREIGN KEY(target_id) REFERENCES routers (id)
);
INSERT INTO "l3_policy_routers" VALUES('90598413-979c-4ad7-b193-1e020b0ad504',0,'90b15c49-8693-4eec-9c88-638aa986fe01');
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
	applied TEXT, 
	CONSTRAINT pk_nat_pools PRIMARY KEY (id), 
	CONSTRAINT fk_nat_pools_external_segment_id FOREIGN KEY(external_segment_id) REFERENCES external_segments (id), 
	CONSTRAINT fk_nat_pools_subnet_id FOREIGN KEY(subnet_id) REFERENCES subnets (id)
);
INSERT INTO "nat_pools" VALUES('0efe28e4-ec0f-4323-9a19-df9837fb167f','public','','lab',0,1,0,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84','198.51.100.128/28',4,'bf06e768-c0c2-4928-a179-f2d3754f02e0',NULL,4,4,'{"made":true,"given":["external_segment_id","ip_pool"]}');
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
	applied TEXT, 
	CONSTRAINT pk_network_service_policies PRIMARY KEY (id)
);
INSERT INTO "network_service_policies" VALUES('c6a98b66-5324-43c2-8a1f-6aa022292720','reachable','','lab',0,1,0,'[{"type":"ip_pool","name":"public","value":"nat_pool"}]',NULL,20,20,'{"made":true,"given":["network_service_params"]}');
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
	applied TEXT, 
	CONSTRAINT pk_networks PRIMARY KEY (id)
);
INSERT INTO "networks" VALUES('cdd5d21f-c487-46f0-8be7-6f709bc29448','es_uplink','','lab',1,1,0,1500,1,'340f6169-c1ee-4aa4-9cbc-dd83b70fbe84',1,1,NULL);
INSERT INTO "networks" VALUES('49316b3c-b097-4c46-9fa0-a70a539e11ff','l2p_rack','','lab',1,1,0,1500,0,'0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8',8,8,NULL);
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
	applied TEXT, 
	CONSTRAINT pk_policy_actions PRIMARY KEY (id)
);
INSERT INTO "policy_actions" VALUES('6f670a24-9a57-4c08-9663-be91452bb703','permit','','lab',0,1,0,'allow',NULL,13,13,'{"made":true,"given":["action_type"]}');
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
	applied TEXT, 
	CONSTRAINT pk_policy_classifiers PRIMARY KEY (id)
);
INSERT INTO "policy_classifiers" VALUES('bdc3f618-0243-40ab-a5c3-42e16fb786b0','ping','','lab',0,1,0,'icmp',NULL,'bi',NULL,10,10,'{"made":true,"given":["direction","protocol"]}');
INSERT INTO "policy_classifiers" VALUES('3f1761f0-1428-43a9-9191-4641b4974697','ssh','','lab',0,1,0,'tcp','22','in',NULL,11,11,'{"made":true,"given":["direction","port_range","protocol"]}');
INSERT INTO "policy_classifiers" VALUES('2b44bcbf-eb1d-4811-9a51-df6bccac8c5f','telnet','','lab',0,1,0,'tcp','23','in',NULL,12,12,'{"made":true,"given":["direction","port_range","protocol"]}');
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
	applied TEXT, 
	CONSTRAINT pk_policy_rule_sets PRIMARY KEY (id)
);
INSERT INTO "policy_rule_sets" VALUES('5d06ea7e-856a-4e61-ad39-391d104bb6d6','admin','','lab',0,1,0,NULL,17,17,'{"made":true,"given":["policy_rules"]}');
INSERT INTO "policy_rule_sets" VALUES('c1282171-13b7-4b42-89f7-0369414c120f','login','','lab',0,1,0,NULL,18,18,'{"made":true,"given":["policy_rules"]}');
INSERT INTO "policy_rule_sets" VALUES('1a2575ed-0de4-42bc-a3d0-bdc8eb5c2f7a','approved','','lab',0,1,0,NULL,19,19,'{"made":true,"given":["child_policy_rule_sets","policy_rules"]}');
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
	applied TEXT, 
	CONSTRAINT pk_policy_rules PRIMARY KEY (id), 
	CONSTRAINT fk_policy_rules_policy_classifier_id FOREIGN KEY(policy_classifier_id) REFERENCES policy_classifiers (id)
);
INSERT INTO "policy_rules" VALUES('524ea354-c7e4-4949-be38-956816750356','ping','','lab',0,1,0,'bdc3f618-0243-40ab-a5c3-42e16fb786b0',1,NULL,14,14,'{"made":true,"given":["policy_actions","policy_classifier_id"]}');
INSERT INTO "policy_rules" VALUES('996cfcd7-153a-4b2e-a228-be694caa4a62','ssh','','lab',0,1,0,'3f1761f0-1428-43a9-9191-4641b4974697',1,NULL,15,15,'{"made":true,"given":["policy_actions","policy_classifier_id"]}');
INSERT INTO "policy_rules" VALUES('271a8083-b66a-4930-ba60-77d0a042cdb6','telnet','','lab',0,1,0,'2b44bcbf-eb1d-4811-9a51-df6bccac8c5f',1,NULL,16,16,'{"made":true,"given":["policy_actions","policy_classifier_id"]}');
CREATE TABLE policy_target_group_consumed_rule_sets (
	source_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	target_id VARCHAR(36) NOT NULL, 
	CONSTRAINT pk_policy_target_group_consumed_rule_sets PRIMARY KEY (source_id, position), 
	CONSTRAINT fk_policy_target_group_consumed_rule_sets_source_id FOREIGN KEY(source_id) REFERENCES policy_target_groups (id) ON DELETE CASCADE, 
	CONSTRAINT fk_policy_target_group_consumed_rule_sets_target_id FOREIGN KEY(target_id) REFERENCES policy_rule_sets (id)
);
INSERT INTO "policy_target_group_consumed_rule_sets" VALUES('0b8e5e97-346d-4e28-a4a8-b9409544fe07',0,'5d06ea7e-856a-4e61-ad39-391d104bb6d6');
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
	applied TEXT, 
	CONSTRAINT pk_policy_target_groups PRIMARY KEY (id), 
	CONSTRAINT fk_policy_target_groups_l2_policy_id FOREIGN KEY(l2_policy_id) REFERENCES l2_policies (id), 
	CONSTRAINT fk_policy_target_groups_network_service_policy_id FOREIGN KEY(network_service_policy_id) REFERENCES network_service_policies (id), 
	CONSTRAINT fk_policy_target_groups_application_policy_group_id FOREIGN KEY(application_policy_group_id) REFERENCES application_policy_groups (id)
);
INSERT INTO "policy_target_groups" VALUES('0b8e5e97-346d-4e28-a4a8-b9409544fe07','bastion','','lab',0,1,0,'0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8','c6a98b66-5324-43c2-8a1f-6aa022292720',NULL,NULL,23,23,'{"made":true,"given":["consumed_policy_rule_sets","l2_policy_id","network_service_policy_id","provided_policy_rule_sets"]}');
INSERT INTO "policy_target_groups" VALUES('6deb26a5-6e56-4797-a22a-28c8d8c72a73','workers','','lab',0,1,0,'0c5e41ff-0ff8-4bbd-83e5-ff5692a6eed8',NULL,NULL,NULL,26,26,'{"made":true,"given":["l2_policy_id","provided_policy_rule_sets"]}');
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
	applied TEXT, 
	CONSTRAINT pk_policy_targets PRIMARY KEY (id), 
	CONSTRAINT fk_policy_targets_policy_target_group_id FOREIGN KEY(policy_target_group_id) REFERENCES policy_target_groups (id), 
	CONSTRAINT fk_policy_targets_port_id FOREIGN KEY(port_id) REFERENCES ports (id)
);
INSERT INTO "policy_targets" VALUES('1bcf38c2-cb65-487b-a117-b5beabfe6b77','bastion-1','','lab',0,1,'0b8e5e97-346d-4e28-a4a8-b9409544fe07','985913c3-0077-4d68-8134-9c94685f4828','[]',NULL,29,29,'{"made":true,"given":["policy_target_group_id"]}');
INSERT INTO "policy_targets" VALUES('b12bc297-cce4-412d-a7b4-26b0dc8fe2dc','worker-1','first worker','lab',0,1,'6deb26a5-6e56-4797-a22a-28c8d8c72a73','9c986c24-3b7d-48b1-a098-59b1524533d2','[]',NULL,31,31,'{"made":true,"given":["description","policy_target_group_id"]}');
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
	applied TEXT, 
	CONSTRAINT pk_ports PRIMARY KEY (id), 
	CONSTRAINT uq_ports_network_id_mac_address UNIQUE (network_id, mac_address), 
	CONSTRAINT fk_ports_network_id FOREIGN KEY(network_id) REFERENCES networks (id)
);
INSERT INTO "ports" VALUES('a01a92d9-ade7-4ebc-a2f8-98a8f17f5fb3','gw_lab','','lab',1,1,'cdd5d21f-c487-46f0-8be7-6f709bc29448','fa:16:3e:3a:6d:11',1,'90b15c49-8693-4eec-9c88-638aa986fe01','network:router_gateway',0,'90598413-979c-4ad7-b193-1e020b0ad504',6,6,NULL);
INSERT INTO "ports" VALUES('d609ece2-c0b5-412a-b6b2-028415540ff9','if_bastion','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:f9:d9:83',1,'90b15c49-8693-4eec-9c88-638aa986fe01','network:router_interface',0,'0b8e5e97-346d-4e28-a4a8-b9409544fe07',22,22,NULL);
INSERT INTO "ports" VALUES('f71f3605-4588-4c6d-9b53-fbaf55f082a8','if_workers','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:67:dd:93',1,'90b15c49-8693-4eec-9c88-638aa986fe01','network:router_interface',0,'6deb26a5-6e56-4797-a22a-28c8d8c72a73',25,25,NULL);
INSERT INTO "ports" VALUES('985913c3-0077-4d68-8134-9c94685f4828','pt_bastion-1','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:04:27:96',1,'1bcf38c2-cb65-487b-a117-b5beabfe6b77','gbp:policy_target',0,'1bcf38c2-cb65-487b-a117-b5beabfe6b77',27,27,NULL);
INSERT INTO "ports" VALUES('9c986c24-3b7d-48b1-a098-59b1524533d2','pt_worker-1','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','fa:16:3e:4c:d2:90',1,'b12bc297-cce4-412d-a7b4-26b0dc8fe2dc','gbp:policy_target',0,'b12bc297-cce4-412d-a7b4-26b0dc8fe2dc',30,30,NULL);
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
	applied TEXT, 
	CONSTRAINT pk_routers PRIMARY KEY (id)
);
INSERT INTO "routers" VALUES('90b15c49-8693-4eec-9c88-638aa986fe01','l3p_lab','','lab',1,1,'[{"destination":"0.0.0.0/0","nexthop":"198.51.100.1"}]','[{"network_id":"cdd5d21f-c487-46f0-8be7-6f709bc29448","enable_snat":true,"external_fixed_ips":[{"subnet_id":"bf06e768-c0c2-4928-a179-f2d3754f02e0","ip_address":"198.51.100.10"}]}]','90598413-979c-4ad7-b193-1e020b0ad504',5,5,NULL);
INSERT INTO "routers" VALUES('df26e0cc-484c-475b-9b74-5f7885cf1ca1','held','','lab',0,1,'[]','[]',NULL,34,34,NULL);
CREATE TABLE state (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	last_change BIGINT NOT NULL, 
	trimmed_to BIGINT NOT NULL, 
	CONSTRAINT pk_state PRIMARY KEY (id)
);
INSERT INTO "state" VALUES(1,3,34,0);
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
	applied TEXT, 
	CONSTRAINT pk_subnets PRIMARY KEY (id), 
	CONSTRAINT fk_subnets_network_id FOREIGN KEY(network_id) REFERENCES networks (id)
);
INSERT INTO "subnets" VALUES('bf06e768-c0c2-4928-a179-f2d3754f02e0','es_uplink','','lab',1,1,'cdd5d21f-c487-46f0-8be7-6f709bc29448','198.51.100.0/24',4,'198.51.100.1','[{"start":"198.51.100.2","end":"198.51.100.254"}]',0,'[]','[]','340f6169-c1ee-4aa4-9cbc-dd83b70fbe84',2,2,NULL);
INSERT INTO "subnets" VALUES('1af76cda-1c15-4595-a5db-9d420fdef368','ptg_bastion','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','10.20.0.0/26',4,'10.20.0.1','[{"start":"10.20.0.2","end":"10.20.0.62"}]',1,'[]','[]','0b8e5e97-346d-4e28-a4a8-b9409544fe07',21,21,NULL);
INSERT INTO "subnets" VALUES('65cedc31-4b01-4920-8a45-fefb4d94a634','ptg_workers','','lab',1,1,'49316b3c-b097-4c46-9fa0-a70a539e11ff','10.20.0.64/26',4,'10.20.0.65','[{"start":"10.20.0.66","end":"10.20.0.126"}]',1,'[]','[]','6deb26a5-6e56-4797-a22a-28c8d8c72a73',24,24,NULL);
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
COMMIT;
