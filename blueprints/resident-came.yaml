blueprint:
  name: "Doorsight: a resident came"
  description: >-
    Says who came, and to which door. With `snapshot = true` the notice has that visitor's own picture.
    Never open a lock or disarm an alarm from it.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    notify_action:
      name: Notify
      description: Your phone's action, such as notify.mobile_app_pixel.
      default: notify.notify
      selector:
        text:
    people:
      name: People
      description: Their names in Doorsight. Leave it empty for everyone.
      default: []
      selector:
        text:
          multiple: true
    doors:
      name: Doors
      description: Their names in Doorsight, such as front. Leave it empty for all.
      default: []
      selector:
        text:
          multiple: true

mode: parallel
max: 50

# Not the event entity: a state trigger can miss the second of two people who arrive together.
triggers:
  - trigger: mqtt
    topic: doorsight/+/event

variables:
  people: !input people
  doors: !input doors

conditions:
  - "{{ trigger.payload_json.event_type == 'recognized' }}"
  - "{{ not people or trigger.payload_json.name in people | map('string') }}"
  - "{{ not doors or trigger.payload_json.door in doors | map('string') }}"
  # A broker that froze can deliver late.
  - "{{ (as_timestamp(now()) - as_timestamp(trigger.payload_json.time)) | abs < 15 }}"

actions:
  - action: !input notify_action
    data:
      message: "{{ trigger.payload_json.name }} is at the {{ trigger.payload_json.door }} door."
      data: >-
        {% set visit = trigger.payload_json.visit %}
        {% set pictures = states.image | selectattr('attributes.visit', 'defined')
           | selectattr('attributes.visit', 'eq', visit) | map(attribute='entity_id') | list %}
        {{ dict({'image': '/api/image_proxy/' ~ pictures[0]} if pictures else {}, tag=visit) }}
