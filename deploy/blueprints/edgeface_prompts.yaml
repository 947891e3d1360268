blueprint:
  name: "edgeface: speak the door's prompts"
  description: Says aloud what an edgeface door asks of whoever stands there.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    prompt:
      name: The door's Prompt entity
      selector:
        entity:
          filter:
            - domain: event
              integration: mqtt
    voice:
      name: Text-to-speech
      description: A challenge allows only seconds, so choose a local one.
      selector:
        entity:
          filter:
            - domain: tts
    speaker:
      name: The speaker at the door
      selector:
        entity:
          filter:
            - domain: media_player
    words:
      name: What to say
      default:
        turn_head: Turn your head a little.
        turn_left: Turn left.
        turn_right: Turn right.
        look_straight: Look at the camera.
        chin_up: Lift your chin.
        chin_down: Lower your chin.
        come_closer: Come closer.
        step_back: Step back.
        more_light: More light, please.
        hold_still: Hold still.
        uncover_face: Please uncover your face.
      selector:
        object:

# Only the latest prompt is worth saying.
mode: restart

variables:
  words: !input words

triggers:
  - trigger: state
    entity_id: !input prompt
    not_from: unavailable
    not_to: [unavailable, unknown]

conditions:
  - "{{ trigger.from_state is not none and trigger.to_state.attributes.event_type in words }}"

actions:
  - action: tts.speak
    target:
      entity_id: !input voice
    data:
      media_player_entity_id: !input speaker
      message: "{{ words[trigger.to_state.attributes.event_type] }}"
      cache: true
