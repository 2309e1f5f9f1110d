-- For --min-posts: how many posts each agent surely has in each file of this load, and over what times.
CREATE OR REPLACE TABLE census (agent VARCHAR, spelling VARCHAR, posts BIGINT, first BIGINT, last BIGINT);
