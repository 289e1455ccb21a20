; What follows the dot.
(set-logic SLIA)
(synth-fun file_extension ((path String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (path "" "." "/"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (file_extension "src/main.rs") "rs"))
(constraint (= (file_extension "docs/img/plot.svg") "svg"))
(constraint (= (file_extension "a/b/c/notes.txt") "txt"))
(constraint (= (file_extension "Cargo.toml") "toml"))
(constraint (= (file_extension "ci/test.sh") "sh"))
(constraint (= (file_extension "tests/data/long name.json") "json"))
(constraint (= (file_extension "x/y/z/w.c") "c"))
(constraint (= (file_extension "LICENSE.md") "md"))
(check-synth)
